"""Boxes as (N, 7) arrays: centre x, y, z, then length, width, height and yaw."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import shapely

from v2v_llm_ros.geometry import poses

CLASSES = ("vehicle", "pedestrian")
VEHICLE, PEDESTRIAN = range(2)
_CORNER_SIGNS = np.array([[1, -1], [1, 1], [-1, 1], [-1, -1]]) / 2


@dataclass(frozen=True)
class Detections:
    """Scored boxes in one frame."""

    boxes: np.ndarray  # (N, 7)
    scores: np.ndarray  # (N,), 0 to 1
    classes: np.ndarray  # (N,), indices into CLASSES

    @classmethod
    def from_rows(cls, rows: np.ndarray) -> Self:
        """From (N, 9) rows of box, score and class."""
        rows = np.asarray(rows, float).reshape(-1, 9)
        return cls(rows[:, :7], rows[:, 7], rows[:, 8].astype(int))

    def rows(self) -> np.ndarray:
        rows = np.empty((len(self), 9))
        rows[:, :7], rows[:, 7], rows[:, 8] = self.boxes, self.scores, self.classes
        return rows

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: np.ndarray | slice) -> Self:
        return type(self)(self.boxes[index], self.scores[index], self.classes[index])

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))

    def moved(self, pose: np.ndarray) -> Self:
        return replace(self, boxes=move_boxes(pose, self.boxes))


@dataclass(frozen=True)
class Labels:
    """True boxes in one frame."""

    boxes: np.ndarray  # (N, 7)
    ids: np.ndarray  # (N,), stable through a clip
    classes: np.ndarray  # (N,), indices into CLASSES

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: np.ndarray | slice) -> Self:
        return type(self)(self.boxes[index], self.ids[index], self.classes[index])

    def moved(self, pose: np.ndarray) -> Self:
        return replace(self, boxes=move_boxes(pose, self.boxes))


def move_boxes(pose: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    moved = np.array(boxes, float)
    moved[:, :3] = poses.move_points(pose, boxes[:, :3])
    forward = unit_vectors(boxes[:, 6]) @ pose[:2, :2].T
    moved[:, 6] = np.arctan2(forward[:, 1], forward[:, 0])
    return moved


def unit_vectors(angles: np.ndarray) -> np.ndarray:
    vectors = np.empty((*np.shape(angles), 2))
    vectors[..., 0], vectors[..., 1] = np.cos(angles), np.sin(angles)
    return vectors


def along_and_across(vectors: np.ndarray, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parts of (N, 2) vectors along each angle, and to its left."""
    (x, y), cos, sin = vectors.T, np.cos(angles), np.sin(angles)
    return x * cos + y * sin, y * cos - x * sin


def corners(boxes: np.ndarray) -> np.ndarray:
    """Footprint corners, (N, 4, 2), anticlockwise from the front right."""
    along, across = (_CORNER_SIGNS * boxes[:, None, 3:5]).transpose(2, 0, 1)
    cos, sin = np.cos(boxes[:, 6:7]), np.sin(boxes[:, 6:7])
    offsets = np.stack([along * cos - across * sin, along * sin + across * cos], axis=-1)
    return boxes[:, None, :2] + offsets


def to_box_frames(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(2, P, N): each point along, then across, each box, from its centre."""
    x, y, cos, sin = boxes[:, 0], boxes[:, 1], np.cos(boxes[:, 6]), np.sin(boxes[:, 6])
    lifted = np.ones((len(points), 3))
    lifted[:, :2] = points[:, :2]
    return lifted @ np.array([[cos, sin, -x * cos - y * sin], [-sin, cos, x * sin - y * cos]])


def depth_inside(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(P, N): how far each point is inside each footprint; negative outside."""
    return (boxes.T[3:5, None] / 2 - np.abs(to_box_frames(points, boxes))).min(axis=0)


def iou(first: np.ndarray, second: np.ndarray, wanted: np.ndarray | bool = True) -> np.ndarray:
    """(N, M) intersection over union of rotated footprints; zero where not `wanted`."""
    ours, theirs, near = corners(first), corners(second), np.asarray(wanted)
    for one, other in zip(ours.T, theirs.T, strict=True):  # their spans in x, then in y, must meet
        near = near & (one.min(0)[:, None] < other.max(0)) & (one.max(0)[:, None] > other.min(0))
    i, j = np.nonzero(near)
    a, b, result = first[i], second[j], np.zeros((len(first), len(second)))
    shared = shapely.area(
        shapely.intersection(shapely.polygons(ours[i]), shapely.polygons(theirs[j]))
    )
    result[i, j] = shared / np.maximum(a[:, 3] * a[:, 4] + b[:, 3] * b[:, 4] - shared, 1e-9)
    return result


def suppress(boxes: np.ndarray, threshold: float) -> np.ndarray:
    """Rotated non-maximum suppression of boxes sorted best first. Returns a keep mask."""
    order = np.arange(len(boxes))
    clashes = iou(boxes, boxes, order[:, None] < order) > threshold
    keep = np.ones(len(boxes), bool)
    for index in np.flatnonzero(clashes.any(axis=1)):
        if keep[index]:
            keep &= ~clashes[index]
    return keep
