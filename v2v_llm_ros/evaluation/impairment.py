"""Degrades what agents send, for ablations and for training."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

import numpy as np

from v2v_llm_ros.coalition.link import Link
from v2v_llm_ros.datasets.clips import FRAME_PERIOD
from v2v_llm_ros.evaluation.moments import Moment
from v2v_llm_ros.evaluation.settings import Ablation
from v2v_llm_ros.features import codec
from v2v_llm_ros.features.record import Features
from v2v_llm_ros.fusion.scene import OWN_BOX
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import VEHICLE, Detections
from v2v_llm_ros.settings import LINK_RATE, CoalitionSettings, LlmSettings

GATHER = LlmSettings().gather_time  # what arrives this soon after a sweep is used with it


def _shapeless(found: Detections) -> Detections:
    boxes = found.boxes.copy()
    boxes[found.classes == VEHICLE, 3:] = OWN_BOX[3:]
    return replace(found, boxes=boxes)


def reduced(features: Features, ablation: Ablation) -> Features:
    if not ablation.scene_maps:
        features = replace(features, scene_map=None)
    if not ablation.boxes:
        features = replace(features, detections=_shapeless(features.detections))
    if ablation.quantised:
        received = codec.decode(*codec.encode(features))
        features = replace(features, detections=received.detections, scene_map=received.scene_map)
    return features


def _misplaced(features: Features, spread: float, rng: Random) -> Features:
    error = poses.from_euler([rng.gauss(0, spread), rng.gauss(0, spread), 0, 0, 0, 0])
    if features.pose is None:
        return replace(features, detections=features.detections.moved(error))
    return replace(features, pose=error @ features.pose)


def impaired(
    moments: Sequence[Moment], ablation: Ablation, rng: Random
) -> Iterator[list[Features]]:
    """What arrives at each moment. The ego's own features are never late or misplaced."""
    lag = round(ablation.delay / FRAME_PERIOD)
    link = Link[Features](CoalitionSettings(), rng.getrandbits(32) if ablation.link else 0)
    for frame, moment in enumerate(moments):
        others = moments[frame - lag].features[1:] if frame >= lag else []
        if ablation.pose_noise:
            others = [_misplaced(features, ablation.pose_noise, rng) for features in others]
        if ablation.link:
            for features in others:
                size = codec.ENVELOPE + len(codec.encode(features)[1])
                away = np.hypot(*poses.between(features.pose, moment.features[0].pose)[:2, 3])
                link.send(features, features.sender, size, away, None, LINK_RATE, moment.stamp)
            others = link.arrived(moment.stamp + GATHER)
        yield [reduced(features, ablation) for features in (moment.features[0], *others)]
