"""Points in; boxes and a scene map out, on whichever device there is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from v2v_llm_ros import devices, int8
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.geometry.boxes import PEDESTRIAN, Detections
from v2v_llm_ros.limits import MAX_BOXES, check_points
from v2v_llm_ros.perception import presets
from v2v_llm_ros.perception.cuda_path import CudaPath
from v2v_llm_ros.perception.network import PointPillars, load_network
from v2v_llm_ros.perception.scene_map import SceneMap
from v2v_llm_ros.perception.torch_path import RawOutput, TorchPath
from v2v_llm_ros.perception.visibility import ground_shift


@dataclass(frozen=True)
class Perception:
    """One sweep's result, in the frame of its points."""

    detections: Detections
    scene_map: SceneMap
    points_dropped: int  # out of range, on the vehicle itself, or beyond a pillar's capacity
    head_maps: np.ndarray | None  # (16, 50, 88): regression, then logits


class NoPointsError(InputError):
    """A sweep holds nothing to look at. That is missing data, not an empty road."""


def _paper_layout(logits: torch.Tensor, regression: torch.Tensor) -> np.ndarray:
    """The two vehicle anchors' maps at the official size, whichever preset made them."""
    maps = torch.cat([regression[:, :14], logits[:, :2]], dim=1).float()
    return (
        torch.nn.functional.adaptive_avg_pool2d(maps, presets.PRESETS["paper"].map_shape)[0]
        .cpu()
        .numpy()
    )


def perception_from(
    raw: RawOutput, shift: float, points: int, with_maps: bool = False
) -> Perception:
    """`raw` came from that many `points`, raised by `shift`."""
    found = Detections.from_rows(raw.rows)
    fitting = presets.on_own_body(found.boxes[:, 0], found.boxes[:, 1], presets.OWN_FITTINGS)
    found = found[~(fitting & (found.classes == PEDESTRIAN))]
    found.boxes[:, 2] -= shift
    _, y, _, length, width, _, yaw = found.boxes.T
    reach = np.abs(y) + (length * np.abs(np.sin(yaw)) + width * np.abs(np.cos(yaw))) / 2
    strong = found.scores > presets.BOX_SCORE
    maps = _paper_layout(*raw.maps) if with_maps else None
    return Perception(
        found[strong & (reach <= presets.Y_LIMIT)][:MAX_BOXES],
        SceneMap(raw.free_range, found[~strong]),
        points - raw.points_used,
        maps,
    )


class Detector:
    def __init__(self, network: PointPillars, device: str = "auto", half: bool = True) -> None:
        """Takes over `network`. `half` allows 16 or 8 bits where they are faster."""
        chosen = devices.choose(device)
        self.description = f"{network.preset_name} detector on {devices.describe(chosen)}"
        self._run: Callable[[np.ndarray, float], RawOutput]
        if chosen.type == "cuda" and find_spec("cupy"):
            self._run = CudaPath(network, torch.float16 if half else torch.float32)
            self.description += ", CuPy kernels"
        else:
            dtype = torch.float32
            if half and network.preset.bfloat16:
                whole = network.ranges is not None and int8.available(chosen)
                dtype = torch.int8 if whole else devices.fast_dtype(chosen)
            self._run = TorchPath(network, chosen, dtype)
            self.description += f", PyTorch path, {str(dtype).removeprefix('torch.')}"

    def __call__(self, points: np.ndarray, with_maps: bool = False) -> Perception:
        """`points` is (N, 4): x, y, z with z up, and intensity from 0 to 1."""
        check_points(len(points))
        shift = ground_shift(points)
        raw = self._run(points, shift) if len(points) else None
        if raw is None or not raw.points_used:
            raise NoPointsError(f"no data: none of the cloud's {len(points)} points is in range")
        return perception_from(raw, shift, len(points), with_maps)


@cache
def load_detector(weights: Path | str | None = None, device: str = "auto") -> Detector:
    """One for each file and device, which all callers in this process share."""
    return Detector(load_network(weights), device)
