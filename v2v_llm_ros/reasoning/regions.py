"""The exact geometry of each question: two signed margins an object, positive inside."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from v2v_llm_ros.fusion.viewpoint import Viewpoint
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import (
    PEDESTRIAN,
    corners,
    depth_inside,
    to_box_frames,
    unit_vectors,
)
from v2v_llm_ros.reasoning.queries import SIDES, Kind, Query

NOTABLE_DISTANCE, MAX_NOTABLE, OWN_RADIUS = 10.0, 3, 2.0
TRUCK_LENGTH = 5.7
SHAPES = 3  # spot, sector and corridor


class Region(Protocol):
    @property
    def shape(self) -> int: ...

    def margins(self, boxes: np.ndarray) -> np.ndarray:
        """(N, 2) metres. A box is in the region when both are positive."""

    def ranks(self, boxes: np.ndarray) -> np.ndarray:
        """(N,): among those inside, the lowest answer the question."""

    def probes(self) -> np.ndarray:
        """(P, 2) places that must be seen to be free for the region to count as clear."""


@dataclass(frozen=True)
class Spot:
    point: np.ndarray
    shape = 0

    def margins(self, boxes: np.ndarray) -> np.ndarray:
        return boxes[:, 3:5] / 2 - np.abs(to_box_frames(self.point[None], boxes)[:, 0].T)

    def ranks(self, boxes: np.ndarray) -> np.ndarray:
        return np.hypot(*(boxes[:, :2] - self.point).T)

    def probes(self) -> np.ndarray:
        return self.point[None]


@dataclass(frozen=True)
class Sector:
    """Bearings around `middle`, beyond `start` metres from the asker."""

    middle: float
    half_angle: float
    start: float
    shape = 1

    @classmethod
    def shadow_of(cls, box: np.ndarray) -> "Sector":
        x, y = corners(box[None])[0].T
        centre = np.arctan2(box[1], box[0])
        spread = poses.wrap(np.arctan2(y, x) - centre)
        low, high = spread.min(), spread.max()
        return cls(centre + (low + high) / 2, (high - low) / 2, np.hypot(x, y).max())

    @classmethod
    def towards(cls, direction: str) -> "Sector":
        return cls(
            np.radians(SIDES[direction]),
            np.radians(45 if direction in ("left", "right") else 30),
            0.0,
        )

    def margins(self, boxes: np.ndarray) -> np.ndarray:
        distance = self.ranks(boxes)
        aside = np.abs(poses.wrap(np.arctan2(boxes[:, 1], boxes[:, 0]) - self.middle))
        return np.column_stack([(self.half_angle - aside) * distance, distance - self.start])

    def ranks(self, boxes: np.ndarray) -> np.ndarray:
        return np.hypot(boxes[:, 0], boxes[:, 1])

    def probes(self) -> np.ndarray:
        bearings = unit_vectors(self.middle + self.half_angle * np.array([-0.7, 0, 0.7]))
        return (bearings[:, None] * (self.start + np.array([2.0, 5, 10]))[:, None]).reshape(-1, 2)


@dataclass(frozen=True)
class Corridor:
    """Ahead of the asker and near its future positions."""

    positions: np.ndarray
    shape = 2

    @classmethod
    def along(cls, waypoints: np.ndarray) -> "Corridor":
        line = np.concatenate([np.zeros((1, 2)), waypoints])
        pieces = max(5, int(np.hypot(*np.diff(line, axis=0).T).max() / 4))
        steps = np.linspace(0, len(waypoints), min(pieces * len(waypoints), 2500) + 1)[1:]
        return cls(
            np.column_stack([np.interp(steps, np.arange(len(line)), axis) for axis in line.T])
        )

    def margins(self, boxes: np.ndarray) -> np.ndarray:
        return np.column_stack([NOTABLE_DISTANCE - self.ranks(boxes), boxes[:, 0]])

    def ranks(self, boxes: np.ndarray) -> np.ndarray:
        return np.linalg.norm(boxes[:, None, :2] - self.positions, axis=-1).min(axis=1)

    def probes(self) -> np.ndarray:
        return (self.positions[:, None] + np.array([[0, -3.0], [0, 0], [0, 3.0]])).reshape(-1, 2)


def _reference_among(boxes: np.ndarray, classes: np.ndarray, query: Query) -> int | None:
    if not len(boxes):
        return None
    if query.point is not None:
        distance = Spot(query.point).ranks(boxes)
        distance[(depth_inside(query.point[None], boxes)[0] < -1.5)] = np.inf
    else:
        distance = np.hypot(boxes[:, 0], boxes[:, 1])
        if query.direction:
            distance[Sector.towards(query.direction).margins(boxes)[:, 0] < 0] = np.inf
        else:
            distance += 1000 * (boxes[:, 0] < 0)  # "that truck" is ahead, if any is
        long = boxes[:, 3] > TRUCK_LENGTH
        walking = classes == PEDESTRIAN
        suits = {"object": True, "car": ~walking, "truck": long, "pedestrian": walking}[
            query.subject
        ]
        distance = np.where(suits, distance, np.inf)
    return int(distance.argmin()) if np.isfinite(distance.min()) else None


def find_reference(view: Viewpoint, query: Query) -> tuple[int, np.ndarray] | None:
    """The object that a `behind` question means, and its box. The asker's own boxes come first."""
    objects = view.objects
    believed = np.flatnonzero((objects.real > 0.5) & ~view.is_asker)
    for indices, boxes in (view.detected, (believed, objects.boxes[believed])):
        found = _reference_among(boxes, objects.classes[indices], query)
        if found is not None:
            return int(indices[found]), boxes[found]
    return None


@dataclass(frozen=True)
class Search:
    """A question as geometry."""

    region: Region
    candidates: np.ndarray  # the objects near enough to be worth judging, in rank order
    margins: np.ndarray  # theirs
    reference: tuple[int, np.ndarray] | None = None


def search_for(view: Viewpoint, query: Query) -> Search | None:
    """None when a `behind` question's object is not there."""
    region: Region
    reference, allowed = None, ~view.is_asker
    if query.kind == Kind.AT:
        assert query.point is not None
        region, allowed = Spot(query.point), np.ones_like(allowed)
    elif query.kind == Kind.NOTABLE:
        assert query.path is not None
        region = Corridor.along(query.path)
    elif query.kind == Kind.TOWARDS:
        assert query.direction is not None
        region = Sector.towards(query.direction)
    elif reference := find_reference(view, query):
        region = Sector.shadow_of(reference[1])
        allowed[reference[0]] = False
    else:
        return None
    margins = region.margins(view.objects.boxes)
    near = np.flatnonzero(allowed & (margins.min(axis=1, initial=np.inf) > -2.5))
    near = near[np.argsort(region.ranks(view.objects.boxes[near]), kind="stable")]
    return Search(region, near, margins[near], reference)
