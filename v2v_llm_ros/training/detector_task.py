"""Trains PointPillars, in either preset."""

import copy
from functools import cached_property
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor, nn

from v2v_llm_ros import weight_files
from v2v_llm_ros.evaluation.average_precision import average_precision, match
from v2v_llm_ros.perception.anchors import make_anchors
from v2v_llm_ros.perception.detector import Detector
from v2v_llm_ros.perception.network import PointPillars
from v2v_llm_ros.perception.pillars import Pillars, pillarise
from v2v_llm_ros.perception.presets import in_range
from v2v_llm_ros.perception.quantising import measure_ranges
from v2v_llm_ros.training.detection_loss import Targets, assign, detection_losses
from v2v_llm_ros.training.sweeps import Sweep, SweepSource, augmented

VALIDATION_FRAMES = 16
Batch = tuple[Pillars, Targets]


def untrained(preset: str) -> PointPillars:
    network = PointPillars(preset)
    assert network.cls_head.bias is not None
    nn.init.constant_(network.cls_head.bias, -4.6)  # one anchor in a hundred
    nn.init.normal_(network.reg_head.weight, std=1e-3)
    return network


class _Objective(nn.Module):
    anchors: Tensor

    def __init__(self, network: PointPillars) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.register_buffer("anchors", make_anchors(network.preset), persistent=False)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        pillars, targets = batch
        maps = self.network(pillars.to(self.anchors.device))
        return detection_losses(maps, targets, self.anchors)


class DetectorTask:
    kind = "detector"

    def __init__(self, network: PointPillars, training: SweepSource, held_out: SweepSource) -> None:
        self.network, self.training, self.held_out = network, training, held_out
        self.model = _Objective(network)
        self.anchors = make_anchors(network.preset).numpy()

    def rates(self) -> list[tuple[list[nn.Parameter], float]]:
        return [(list(self.network.parameters()), 1.0)]

    def batch(self, seed: int, size: int) -> Batch:
        rng, sweeps = Random(seed), list[Sweep]()
        while len(sweeps) < size:
            sweeps += self.training(rng)
        clouds, labels = zip(*(augmented(sweep, rng) for sweep in sweeps[:size]), strict=True)
        return pillarise(clouds), assign(list(labels), self.anchors)

    @cached_property
    def _validation(self) -> list[Sweep]:
        return [sweep for seed in range(VALIDATION_FRAMES) for sweep in self.held_out(Random(seed))]

    def validate(self) -> float:
        """Mean AP over the classes: vehicles at IoU 0.5, pedestrians at 0.25."""
        if self.network.preset.bfloat16:
            clouds = (sweep.points for sweep in self._validation)
            self.network.ranges = measure_ranges(self.network, clouds)
        detector = Detector(copy.deepcopy(self.network))
        found = [detector(points).detections for points, _ in self._validation]
        scores = []
        for kind, threshold in enumerate((0.5, 0.25)):
            frames = []
            for boxes, (_, labels) in zip(found, self._validation, strict=True):
                truth = labels.boxes[labels.classes == kind]
                frames.append(
                    match(boxes[boxes.classes == kind], truth, threshold, ~in_range(truth))
                )
            scores.append(average_precision(frames))
        return float(np.nanmean(scores))

    def save(self, path: Path) -> None:
        weight_files.save(path, self.kind, self.network.state_dict(), self.network.config())
