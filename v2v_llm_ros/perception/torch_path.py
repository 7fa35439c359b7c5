"""The PyTorch path, which a CPU runs."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from v2v_llm_ros import devices
from v2v_llm_ros.perception.anchors import best_boxes, make_anchors
from v2v_llm_ros.perception.network import PointPillars
from v2v_llm_ros.perception.pillars import pillarise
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
        network.freeze(device, dtype)
        self.network, self.device = network, device
        self.anchors = make_anchors(network.preset).to(device)
        self.free_space = FreeSpace(device)

    @torch.inference_mode()
    def __call__(self, points: np.ndarray, shift: float) -> RawOutput:
        cloud = torch.tensor(points, dtype=torch.float32, device=self.device)
        cloud[:, 2] += shift
        pillars = pillarise([cloud])
        if not len(pillars.points):
            return RawOutput(np.empty((0, 9)), np.zeros(BEARINGS), 0, ())
        logits, regression = self.network(pillars)
        rows = best_boxes(logits, regression, self.anchors, self.network.preset)
        free_range = self.free_space(pillars.heights()).cpu().numpy()
        return RawOutput(rows, free_range, len(pillars.points), (logits, regression))
