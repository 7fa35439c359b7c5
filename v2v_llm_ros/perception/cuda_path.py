"""The GPU path: CuPy kernels around the dense network, replayed as one CUDA graph."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from v2v_llm_ros.limits import MAX_POINTS
from v2v_llm_ros.perception import presets as grid
from v2v_llm_ros.perception.anchors import make_anchors, per_anchor
from v2v_llm_ros.perception.network import PointPillars
from v2v_llm_ros.perception.presets import Preset
from v2v_llm_ros.perception.scene_map import BEARINGS
from v2v_llm_ros.perception.torch_path import RawOutput
from v2v_llm_ros.perception.visibility import FreeSpace

BLOCK = 256


def kernel_source(preset: Preset, dtype: torch.dtype) -> str:
    names = (
        "X_LIMIT Y_LIMIT Z_MIN Z_MAX PILLAR ROWS COLUMNS SHUFFLE "
        "PEAK_SCORE MAX_CANDIDATES NMS_IOU MAX_LOG_SIZE"
    )
    constants = {
        **{name: getattr(grid, name) for name in names.split()},
        **dict(zip(("BODY_REAR", "BODY_FRONT", "BODY_SIDE"), grid.OWN_BODY, strict=True)),
        **dict(zip(("MAP_ROWS", "MAP_COLUMNS"), preset.map_shape, strict=True)),
        "WIDTH": preset.pillar_width,
        "ANCHORS": len(preset.anchors),
        "PEAKS_ONLY": int(preset.peaks_only),
        "CANVAS_TYPE": "__half" if dtype == torch.float16 else "float",
    }
    defines = "".join(
        f"#define {name} {value}{'f' * isinstance(value, float)}\n"
        for name, value in constants.items()
    )
    return defines + Path(__file__).with_name("kernels.cu").read_text()


class ConvRelu(nn.Module):
    """A convolution, its bias and its ReLU as one cuDNN call."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv

    def forward(self, x: Tensor) -> Tensor:
        conv = self.conv
        return torch.cudnn_convolution_relu(
            x, conv.weight, conv.bias, conv.stride, tuple(map(int, conv.padding)), conv.dilation, 1
        )


def _fuse_activations(network: PointPillars) -> None:
    for block in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        if any(isinstance(layer, nn.Conv2d) for layer in block):
            for index, layer in enumerate(block):
                block[index] = ConvRelu(layer) if isinstance(layer, nn.Conv2d) else nn.Identity()


class CudaPath:
    """Every buffer is allocated once, at the stated limits."""

    def __init__(self, network: PointPillars, dtype: torch.dtype) -> None:
        import cupy

        device = torch.device("cuda")
        network.freeze(device, dtype)
        _fuse_activations(network)
        self.network, preset = network, network.preset
        self.module = cupy.RawModule(code=kernel_source(preset, dtype))
        self.weight, self.bias = (part.contiguous() for part in network.encoder.folded())
        self.anchors = make_anchors(preset).view(-1, 8).to(device)
        self.free_space = FreeSpace(device)
        with device:
            self.cloud = torch.zeros(1 + MAX_POINTS, 4)
            self.slots = torch.full((grid.CELLS, grid.POINTS_PER_PILLAR), -1, dtype=torch.int32)
            self.canvas = torch.zeros(1, grid.ROWS, grid.COLUMNS, preset.pillar_width, dtype=dtype)
            self.heights = torch.zeros(2, grid.CELLS)
            self.counters = torch.zeros(2, dtype=torch.int32)  # points used, anchors listed
            self.listed = torch.zeros(len(self.anchors), dtype=torch.int32)
            self.rows = torch.zeros(grid.MAX_CANDIDATES, 9)
            self.mask = torch.zeros(grid.MAX_CANDIDATES, 32, dtype=torch.int32)
        self.host_cloud = torch.zeros(self.cloud.shape, pin_memory=True)
        self.host_result = torch.zeros(self.rows.numel() + BEARINGS + 1, pin_memory=True)

        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with (
            torch.cuda.stream(self.stream),
            cupy.cuda.Stream.from_external(self.stream),
            torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False),
        ):
            self._run()  # compiles and warms up
            with torch.cuda.graph(
                self.graph, stream=self.stream, capture_error_mode="thread_local"
            ):
                self._run()

    def _launch(self, name: str, threads: int, *tensors: Tensor) -> None:
        pointers = tuple(np.uint64(tensor.data_ptr()) for tensor in tensors)
        self.module.get_function(name)((-(-threads // BLOCK),), (min(threads, BLOCK),), pointers)

    def _run(self) -> None:
        used, listed_count = self.counters.zero_().split(1)
        self._launch("pillarise", 2**17, self.cloud, self.slots)
        encoder = (self.weight, self.bias, self.canvas, self.heights, used)
        self._launch("scatter", grid.CELLS * 32, self.cloud, self.slots, *encoder)
        self.maps = self.network.heads(self.canvas.permute(0, 3, 1, 2))
        logits, offsets = (part.contiguous() for part in per_anchor(*self.maps))
        shortlist = (self.anchors, self.listed, listed_count)
        self._launch("shortlist", len(self.anchors), logits, *shortlist)
        self._launch("decode", 2**17, logits, offsets, *shortlist, self.rows)
        self._launch("clashes", grid.MAX_CANDIDATES * 1024, self.rows, listed_count, self.mask)
        self._launch("suppress", 32, self.mask, listed_count, self.rows)
        result = torch.cat([self.rows.flatten(), self.free_space(self.heights), used.float()])
        self.host_result.copy_(result, non_blocking=True)

    def __call__(self, points: np.ndarray, shift: float) -> RawOutput:
        staged = self.host_cloud[: 1 + len(points)]
        staged.numpy()[0, :2] = len(points), shift
        plain = np.require(points, np.float32, ("C", "W"))
        staged[1:].copy_(torch.from_numpy(plain))  # PyTorch copies on all its threads
        with torch.cuda.stream(self.stream):
            self.cloud[: len(staged)].copy_(staged, non_blocking=True)
            self.graph.replay()
        self.stream.synchronize()
        result = self.host_result.numpy()
        rows = result[: -BEARINGS - 1].reshape(-1, 9)
        free_range = result[-BEARINGS - 1 : -1].copy()
        return RawOutput(rows[rows[:, 7] > 0], free_range, int(result[-1]), self.maps)
