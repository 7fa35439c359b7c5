"""The PyTorch path, which a CPU runs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from v2v_llm_ros import devices
from v2v_llm_ros.perception.anchors import best_boxes, make_anchors
from v2v_llm_ros.perception.network import PointPillars
from v2v_llm_ros.perception.pillars import Pillars, pillarise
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

    def pillarise(self, clouds: Sequence[np.ndarray], shift: float) -> Pillars:
        tensors = [torch.tensor(each, dtype=torch.float32, device=self.device) for each in clouds]
        for cloud in tensors:
            cloud[:, 2] += shift
        return pillarise(tensors)

    def output(self, maps: tuple[Tensor, Tensor], free_range: np.ndarray, used: int) -> RawOutput:
        rows = best_boxes(*maps, self.anchors, self.network.preset)
        return RawOutput(rows, free_range, used, maps)

    @torch.inference_mode()
    def __call__(self, points: np.ndarray, shift: float) -> RawOutput:
        pillars = self.pillarise([points], shift)
        if not len(pillars.points):
            return RawOutput(np.empty((0, 9)), np.zeros(BEARINGS), 0, ())
        free_range = self.free_space(pillars.heights()).cpu().numpy()
        return self.output(self.network(pillars), free_range, len(pillars.points))
