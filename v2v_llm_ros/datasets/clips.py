"""What every source of labelled data looks like: clips of synchronised frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import Detections, Labels

FRAME_PERIOD = 0.1  # seconds


@dataclass(frozen=True)
class View:
    """One agent at one instant, with its cloud or with some detector's boxes."""

    name: str
    pose: np.ndarray | None  # in the map; None where everything is in the first agent's frame
    points: np.ndarray | None = None  # (N, 4), in the agent's frame
    detections: Detections | None = None  # in the agent's frame
    roadside: bool = False


@dataclass(frozen=True)
class Frame:
    stamp: float  # seconds
    views: list[View]  # the first is the ego
    labels: Labels  # in the map

    def labels_for(self, view: View) -> Labels:
        return self.labels if view.pose is None else self.labels.moved(poses.inverse(view.pose))


@dataclass(frozen=True)
class Clip:
    name: str
    frames: Sequence[Frame]  # read on demand
