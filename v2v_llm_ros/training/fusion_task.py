"""Fine-tunes the detector, and trains a fusion module, on crops around what the agents show."""

import copy
from functools import cached_property
from pathlib import Path
from random import Random
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from v2v_llm_ros import devices
from v2v_llm_ros.baselines.attention import Senders
from v2v_llm_ros.baselines.methods import clouds_for, senders_of, with_network
from v2v_llm_ros.baselines.network import FusionNetwork
from v2v_llm_ros.evaluation.average_precision import average_precision, match
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import VEHICLE, Labels
from v2v_llm_ros.perception import presets
from v2v_llm_ros.perception.anchors import make_anchors
from v2v_llm_ros.perception.pillars import Pillars, pillarise
from v2v_llm_ros.perception.presets import in_range
from v2v_llm_ros.perception.visibility import ground_shift
from v2v_llm_ros.training.detection_loss import Targets, assign, detection_losses
from v2v_llm_ros.training.fusion_examples import Meeting, MeetingSource

CROP, CROP_STEP = 128, 8  # pillars each way; and the backbone's stride, which its corner keeps to
TRAINED_RATE = 0.1  # of the learning rate, for the backbone, which is already trained
VALIDATION_FRAMES = 8
CORNER = np.array([presets.X_LIMIT, presets.Y_LIMIT])


class Crop(NamedTuple):
    pillars: Pillars
    senders: Senders
    column: int
    row: int


Batch = tuple[list[Crop], Targets]


class _Objective(nn.Module):
    anchors: Tensor

    def __init__(self, network: FusionNetwork, anchors: Tensor) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.register_buffer("anchors", anchors.contiguous(), persistent=False)

    def train(self, mode: bool = True) -> Self:
        """A few crops are too few for batch statistics, so the detector's stay as they are."""
        super().train(mode)
        self.network.detector.eval()
        return self

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        (crops, targets), detector, device = batch, self.network.detector, self.anchors.device
        canvases = [
            detector.scatter(crop.pillars.to(device))[
                ..., crop.row : crop.row + CROP, crop.column : crop.column + CROP
            ]
            for crop in crops
        ]
        maps = detector.encode(torch.cat(canvases)).split([crop.pillars.clouds for crop in crops])
        fused = [
            self.network.fuse(each, Senders(*(part.to(device) for part in crop.senders)))
            for each, crop in zip(maps, crops, strict=True)
        ]
        return detection_losses(detector.predict(torch.cat(fused)), targets, self.anchors)


class FusionTask:
    def __init__(
        self, network: FusionNetwork, training: MeetingSource, held_out: MeetingSource
    ) -> None:
        self.network, self.training, self.held_out = network, training, held_out
        self.kind, anchors = network.method, make_anchors(network.detector.preset)
        self.stride = presets.ROWS // len(anchors)
        self.anchors = anchors[: CROP // self.stride, : CROP // self.stride]
        self.model = _Objective(network, self.anchors)

    def rates(self) -> list[tuple[list[nn.Parameter], float]]:
        detector = self.network.detector
        detector.encoder.requires_grad_(False)
        backbone = list(detector.backbone.parameters())
        known = {id(parameter) for parameter in backbone}
        rest = [p for p in self.network.parameters() if p.requires_grad and id(p) not in known]
        return [(backbone, TRAINED_RATE), (rest, 1.0)]

    def _as_heard(self, meeting: Meeting) -> Meeting:
        return meeting._replace(partners=[]) if self.kind == "none" else meeting

    def _crop(self, meeting: Meeting, rng: Random) -> tuple[Crop, Labels]:
        """The labels are moved as if the crop were in the grid's first corner."""
        own, partners = meeting.asker.report, [each.report for each in meeting.partners]
        clouds, labels = clouds_for(own, partners), meeting.shown_labels()
        lift = poses.from_euler([0, 0, ground_shift(clouds[0]), 0, 0, 0])
        if self.network.module is None:
            clouds = [np.concatenate(clouds)]
        centre = rng.choice([*labels.boxes[in_range(labels.boxes), :2], np.zeros(2)])
        first = (centre + CORNER) / presets.PILLAR - [rng.uniform(16, CROP - 16) for _ in range(2)]
        first = (
            first.clip(0, (presets.COLUMNS - CROP, presets.ROWS - CROP)) // CROP_STEP * CROP_STEP
        )
        half = CROP * presets.PILLAR / 2
        x, y = (first * presets.PILLAR - CORNER + half).tolist()
        inside = [c[(np.abs(c[:, 0] - x) < half) & (np.abs(c[:, 1] - y) < half)] for c in clouds]
        spacing = (self.anchors[1, 1, 0, :2] - self.anchors[0, 0, 0, :2]).numpy()
        to_corner = poses.from_euler([*(-first / self.stride * spacing), 0, 0, 0, 0])
        pillars = pillarise([poses.move_cloud(lift, cloud) for cloud in inside])
        crop = Crop(pillars, senders_of(own, partners), int(first[0]), int(first[1]))
        return crop, labels.moved(to_corner @ lift)

    def batch(self, seed: int, size: int) -> Batch:
        """Every method gets the same meetings."""
        rng, meetings = Random(seed), list[Meeting]()
        while len(meetings) < size:
            meetings += self.training(rng) * 2  # two crops of each
        crops, labels = zip(
            *(self._crop(self._as_heard(meeting), rng) for meeting in meetings[:size]), strict=True
        )
        return list(crops), assign(list(labels), self.anchors.numpy())

    @cached_property
    def _validation(self) -> list[Meeting]:
        return [each for seed in range(VALIDATION_FRAMES) for each in self.held_out(Random(seed))]

    def validate(self) -> float:
        """AP of vehicles at IoU 0.5, against all that the asker and its partners show."""
        method, frames = with_network(copy.deepcopy(self.network), devices.choose()), []
        for meeting in self._validation:
            heard, labels = self._as_heard(meeting), meeting.shown_labels()
            found = method(heard.asker.report, [each.report for each in heard.partners]).detections
            truth = labels.boxes[labels.classes == VEHICLE]
            frames.append(match(found[found.classes == VEHICLE], truth, 0.5, ~in_range(truth)))
        return average_precision(frames)

    def save(self, path: Path) -> None:
        self.network.save(path)
