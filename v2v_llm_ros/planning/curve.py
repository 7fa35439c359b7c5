"""The line that a plan follows, in the planner's frame, and where things are along it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from v2v_llm_ros.compiled import Table, Vector, compiled

SAMPLES = 40
STILL = 0.3  # metres; a shorter step says nothing of direction


@compiled
def _steered(headings: Vector, spacing: float) -> Table:
    points = np.zeros((SAMPLES, 2))
    for k in range(1, SAMPLES):
        heading = (headings[k - 1] + headings[k]) / 2
        points[k, 0] = points[k - 1, 0] + spacing * math.cos(heading)
        points[k, 1] = points[k - 1, 1] + spacing * math.sin(heading)
    return points


@compiled
def _resampled(corners: Table, spacing: float, course: float) -> Table:
    """Along the line from the origin through the corners, and then straight on."""
    points, done = np.zeros((SAMPLES, 2)), 0
    x = y = last_x = last_y = travelled = 0.0
    cos, sin = math.cos(course), math.sin(course)
    for corner in corners:
        dx, dy, last_x, last_y = corner[0] - last_x, corner[1] - last_y, corner[0], corner[1]
        length = math.hypot(dx, dy)
        if length > STILL:
            while done < SAMPLES and done * spacing < travelled + length:
                share = (done * spacing - travelled) / length
                points[done, 0] = x + share * (last_x - x)
                points[done, 1] = y + share * (last_y - y)
                done += 1
            x, y, cos, sin, travelled = last_x, last_y, dx / length, dy / length, travelled + length
    for k in range(done, SAMPLES):
        onward = k * spacing - travelled
        points[k, 0], points[k, 1] = x + onward * cos, y + onward * sin
    return points


@compiled
def _headings(points: Table) -> Vector:
    """Unwrapped."""
    headings, heading = np.zeros(SAMPLES), 0.0
    for k in range(SAMPLES):
        before, after = points[max(k - 1, 0)], points[min(k + 1, SAMPLES - 1)]
        turn = math.atan2(after[1] - before[1], after[0] - before[0]) - heading
        headings[k] = heading = heading + (turn + math.pi) % (2 * math.pi) - math.pi
    return headings


@compiled
def _place(points: Table, headings: Vector, spacing: float, at: Vector, left: Vector) -> Table:
    places = np.empty((len(at), 2))
    for k in range(len(at)):
        index = int(np.rint(min(SAMPLES - 1, max(0.0, at[k] / spacing))))
        cos, sin = math.cos(headings[index]), math.sin(headings[index])
        ahead = at[k] - index * spacing
        places[k, 0] = points[index, 0] + cos * ahead - sin * left[k]
        places[k, 1] = points[index, 1] + sin * ahead + cos * left[k]
    return places


@compiled
def _locate(points: Table, headings: Vector, spacing: float, places: Table) -> Table:
    count = len(places)
    x, y, least, nearest = np.empty(count), np.empty(count), np.empty(count), np.zeros(count)
    for k in range(count):
        x[k], y[k], least[k] = places[k, 0], places[k, 1], np.inf
    cos, sin = np.empty(SAMPLES), np.empty(SAMPLES)
    for index in range(SAMPLES):
        cos[index], sin[index] = math.cos(headings[index]), math.sin(headings[index])
        here_x, here_y = points[index, 0], points[index, 1]
        for k in range(count):  # no branches, so that it is vectorised
            squared, best = (x[k] - here_x) ** 2 + (y[k] - here_y) ** 2, least[k]
            nearest[k] = max(nearest[k], index if squared < best else 0.0)
            least[k] = min(best, squared)
    located = np.empty((3, count))
    for k in range(count):
        index = int(nearest[k])
        dx, dy = x[k] - points[index, 0], y[k] - points[index, 1]
        located[0, k] = index * spacing + dx * cos[index] + dy * sin[index]
        located[1, k], located[2, k] = dy * cos[index] - dx * sin[index], headings[index]
    return located


@compiled
def _curvatures(headings: Vector, spacing: float) -> Vector:
    curvatures, reach = np.empty(SAMPLES), max(round(2 / spacing), 1)
    for k in range(SAMPLES):
        low, high = max(k - reach, 0), min(k + reach, SAMPLES - 1)
        curvatures[k] = (headings[high] - headings[low]) / ((high - low) * spacing)
    return curvatures


@dataclass(frozen=True)
class Curve:
    """Evenly spaced points from the origin. It carries on straight past both ends."""

    points: np.ndarray  # (SAMPLES, 2)
    headings: np.ndarray  # (SAMPLES,)
    spacing: float

    @classmethod
    def from_headings(cls, headings: np.ndarray, spacing: float) -> Self:
        return cls(_steered(headings, spacing), headings, spacing)

    @classmethod
    def through(cls, corners: np.ndarray, length: float, course: float) -> Self:
        """From the origin through (N, 2) points or, if they go nowhere, along `course`."""
        spacing = length / (SAMPLES - 1)
        points = _resampled(corners.astype(float), spacing, course)
        return cls(points, _headings(points), spacing)

    def place(self, stations: np.ndarray, offsets: np.ndarray | float = 0.0) -> np.ndarray:
        """The points `stations` metres along and `offsets` metres to the left."""
        moves = np.empty((2, *stations.shape))
        moves[0], moves[1] = stations, offsets
        places = _place(self.points, self.headings, self.spacing, *moves.reshape(2, -1))
        return places.reshape(*stations.shape, 2)

    def locate(self, places: np.ndarray) -> np.ndarray:
        """(3, ...): the station, leftward offset and path heading at (..., 2) places."""
        located = _locate(self.points, self.headings, self.spacing, places.reshape(-1, 2))
        return located.reshape(3, *places.shape[:-1])

    def curvatures(self) -> np.ndarray:
        """(SAMPLES,) radians a metre, over about four metres."""
        return _curvatures(self.headings, self.spacing)
