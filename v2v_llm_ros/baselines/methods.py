"""Each baseline turns the asker's report and its partners' into one, in the asker's frame."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from v2v_llm_ros import devices, limits
from v2v_llm_ros.baselines.attention import Senders
from v2v_llm_ros.baselines.network import FusionNetwork, load_fusion_network
from v2v_llm_ros.datasets.clips import FRAME_PERIOD
from v2v_llm_ros.features import codec
from v2v_llm_ros.features.record import Features, Role
from v2v_llm_ros.fusion.scene import OWN_BOX
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import VEHICLE, Detections, suppress
from v2v_llm_ros.perception.detector import Detector, NoPointsError, Perception, perception_from
from v2v_llm_ros.perception.pillars import pillarise
from v2v_llm_ros.perception.presets import NMS_IOU, on_own_body
from v2v_llm_ros.perception.torch_path import TorchPath
from v2v_llm_ros.perception.visibility import ground_shift

RADIO_RANGE = 70.0  # metres, as in the paper's baselines
PARTNER_SCORE = 0.9  # of a partner's own body, which its pose gives away
POOLING = 4  # cells of the fused map, each way, in one of the planner's


class Method(Protocol):
    needs_points: bool
    reach: float  # metres within which an agent is a partner

    def __call__(self, own: Features, partners: Sequence[Features]) -> Features: ...

    def payload_bytes(self, partner: Features) -> int:
        """What one partner sends for one sweep."""


def _to_asker(own: Features, partner: Features) -> np.ndarray:
    return poses.between(partner.pose, own.pose)


def partners_of(
    own: Features, others: Sequence[Features], reach: float = RADIO_RANGE
) -> list[Features]:
    return [
        other
        for other in others
        if other.sender != own.sender and np.hypot(*_to_asker(own, other)[:2, 3]) < reach
    ]


def merged(*groups: Detections) -> Detections:
    """Where boxes overlap, the surest stays."""
    found = sum(groups[1:], groups[0])
    found = found[np.argsort(-found.scores, kind="stable")]
    return found[suppress(found.boxes, NMS_IOU)][: limits.MAX_BOXES]


def _bodies(own: Features, partners: Sequence[Features]) -> list[Detections]:
    body = Detections.from_rows(np.array([*OWN_BOX, PARTNER_SCORE, VEHICLE]))
    return [
        body.moved(_to_asker(own, partner))
        for partner in partners
        if partner.pose is not None and partner.role != Role.ROADSIDE
    ]


def _report(own: Features, partners: Sequence[Features], seen: Perception) -> Features:
    """The free ranges stay the asker's own: only its rays start where they do."""
    scene_map = own.scene_map and replace(own.scene_map, peaks=seen.scene_map.peaks)
    found = merged(seen.detections, *_bodies(own, partners))
    return replace(own, detections=found, scene_map=scene_map, points=None)


def clouds_for(own: Features, partners: Sequence[Features]) -> list[np.ndarray]:
    """Everyone's points in the asker's frame, the asker's first."""
    clouds = []
    for agent in (own, *partners):
        assert agent.points is not None
        clouds.append(poses.move_cloud(_to_asker(own, agent), agent.points))
    return clouds


def senders_of(own: Features, partners: Sequence[Features]) -> Senders:
    agents = (own, *partners)
    return Senders(
        torch.tensor([int(agent.role == Role.ROADSIDE) for agent in agents]),
        torch.tensor([max(own.stamp - agent.stamp, 0.0) / FRAME_PERIOD for agent in agents]),
    )


class NoFusion:
    needs_points, reach = False, 0.0

    def __call__(self, own: Features, partners: Sequence[Features]) -> Features:
        return own

    def payload_bytes(self, partner: Features) -> int:
        return 0


class LateFusion:
    """Non-maximum suppression over everyone's boxes."""

    needs_points, reach = False, RADIO_RANGE

    def __call__(self, own: Features, partners: Sequence[Features]) -> Features:
        theirs = [partner.detections.moved(_to_asker(own, partner)) for partner in partners]
        if own.pose is not None:
            theirs = [found[~on_own_body(*found.boxes.T[:2])] for found in theirs]
        return replace(own, detections=merged(own.detections, *theirs, *_bodies(own, partners)))

    def payload_bytes(self, partner: Features) -> int:
        return len(codec.encode(replace(partner, scene_map=None))[1])


class EarlyFusion:
    """The detector on everyone's points."""

    needs_points, reach = True, RADIO_RANGE

    def __init__(self, network: FusionNetwork, device: torch.device) -> None:
        self._detector = Detector(network.detector, device.type)

    def __call__(self, own: Features, partners: Sequence[Features]) -> Features:
        return _report(own, partners, self._detector(np.concatenate(clouds_for(own, partners))))

    def payload_bytes(self, partner: Features) -> int:
        return len(clouds_for(partner, [])[0]) * codec.POINT.itemsize


class IntermediateFusion:
    """Each agent encodes its points in the asker's frame, and sends the map in 16 bits.

    The report's `head_maps` is the fused map, pooled for the planner.
    """

    needs_points, reach = True, RADIO_RANGE

    def __init__(self, network: FusionNetwork, device: torch.device) -> None:
        """Takes over `network`."""
        preset = network.detector.preset
        dtype = devices.fast_dtype(device) if preset.bfloat16 else torch.float32
        self._network, self._path = network.eval(), TorchPath(network.detector, device, dtype)
        assert network.module is not None
        network.module.to(device, dtype)
        self._map_bytes = 2 * preset.head_width * int(np.prod(preset.map_shape))

    @torch.inference_mode()
    def __call__(self, own: Features, partners: Sequence[Features]) -> Features:
        clouds, detector = clouds_for(own, partners), self._network.detector
        shift = ground_shift(clouds[0])
        pillars = pillarise(clouds, shift).to(self._path.device)
        if not len(pillars.points):
            raise NoPointsError("no data: no point is in range")
        senders = Senders(*(part.to(self._path.device) for part in senders_of(own, partners)))
        fused: Tensor = self._network.fuse(detector.encode(detector.scatter(pillars)), senders)
        raw = self._path.output(detector.predict(fused), np.empty(0), len(pillars.points))
        report = _report(own, partners, perception_from(raw, shift, len(pillars.points)))
        pooled = torch.nn.functional.avg_pool2d(fused.float(), POOLING)[0]
        return replace(report, head_maps=pooled.half().cpu().numpy())

    def payload_bytes(self, partner: Features) -> int:
        return self._map_bytes


def with_network(network: FusionNetwork, device: torch.device) -> Method:
    return (IntermediateFusion if network.module else EarlyFusion)(network, device)


def load_method(name: str, folder: Path | str | None, device: torch.device) -> Method | None:
    """None for llm, which fuses in the language model."""
    if name == "llm":
        return None
    if name in ("none", "late"):
        return NoFusion() if name == "none" else LateFusion()
    return with_network(load_fusion_network(name, folder), device)
