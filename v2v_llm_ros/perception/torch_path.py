"""The PyTorch path, which a CPU runs."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from v2v_llm_ros import devices
from v2v_llm_ros.perception.anchors import best_boxes, make_anchors
from v2v_llm_ros.perception.network import PointPillars
from v2v_llm_ros.perception.pillars import pillarise
from v2v_llm_ros.perception.quantising import quantise
from v2v_llm_ros.perception.scene_map import BEARINGS
from v2v_llm_ros.perception.visibility import FreeSpace


class RawOutput(NamedTuple):
    rows: np.ndarray  # (N, 9): box, score and class, best first
    free_range: np.ndarray  # (BEARINGS,)
    points_used: int
    maps: tuple[Tensor, ...]  # logits and regression, valid until the next sweep


class TorchPath:
    def __init__(self, network: PointPillars, device: torch.device, dtype: torch.dtype) -> None:
        devices.keep_freed_memory()
        network.freeze(device, dtype if dtype.is_floating_point else torch.float32)
        self.start = (
            network.scatter
            if dtype.is_floating_point
            else quantise(network, devices.fast_dtype(device))
        )
        self.network, self.device = network, device
        self.anchors = make_anchors(network.preset).to(device)
        self.free_space = FreeSpace(device)

    def output(self, maps: tuple[Tensor, Tensor], free_range: np.ndarray, used: int) -> RawOutput:
        rows = best_boxes(*maps, self.anchors, self.network.preset)
        return RawOutput(rows, free_range, used, maps)

    @torch.inference_mode()
    def __call__(self, points: np.ndarray, shift: float) -> RawOutput:
        pillars = pillarise([points], shift).to(self.device)
        if not len(pillars.points):
            return RawOutput(np.empty((0, 9)), np.zeros(BEARINGS), 0, ())
        free_range = self.free_space(pillars.heights()).cpu().numpy()
        return self.output(self.network.heads(self.start(pillars)), free_range, len(pillars.points))
