"""What every source of labelled data looks like: clips of synchronised frames."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import overload

import numpy as np

from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import Detections, Labels

FRAME_PERIOD = 0.1  # seconds
START = 1000.0  # the first stamp of a clip that has no clock; ROS reads zero as "unset"


@dataclass(frozen=True)
class View:
    """One agent at one instant, with its cloud or with some detector's boxes."""

    name: str
    pose: np.ndarray | None  # in the map; None where everything is in the first agent's frame
    points: np.ndarray | None = None  # (N, 4), in the agent's frame
    detections: Detections | None = None  # in the agent's frame
    roadside: bool = False
    head_maps: np.ndarray | None = None  # of the detector that made `detections`


@dataclass(frozen=True)
class Frame:
    stamp: float  # seconds
    views: list[View]  # the first is the ego
    labels: Labels  # in the map
    trucks: frozenset[int] = frozenset()  # ids of the vehicles that the dataset calls trucks

    def labels_for(self, view: View) -> Labels:
        return self.labels if view.pose is None else self.labels.moved(poses.inverse(view.pose))


class LazyFrames(Sequence[Frame]):
    def __init__(self, count: int, read: Callable[[int], Frame]) -> None:
        self._indices, self._read = range(count), read

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Frame: ...
    @overload
    def __getitem__(self, index: slice) -> list[Frame]: ...
    def __getitem__(self, index: int | slice) -> Frame | list[Frame]:
        if isinstance(index, slice):
            return [self._read(each) for each in self._indices[index]]
        return self._read(self._indices[index])


@dataclass(frozen=True)
class Clip:
    name: str
    frames: Sequence[Frame]  # read on demand
    v2v4real: bool = False  # whose benchmark leaves out pedestrians and far vehicles

    @property
    def has_clouds(self) -> bool:
        return any(view.points is not None for view in self.frames[0].views)

    def part(self, start: int, stop: int) -> "Clip":
        return replace(
            self, frames=LazyFrames(stop - start, lambda index: self.frames[start + index])
        )
