"""Where each road user will be, relative to a path."""

import math
from typing import NamedTuple

import numpy as np

from v2v_llm_ros.compiled import Indices, Stack, Table, Vector, compiled
from v2v_llm_ros.fusion.scene import OWN_BOX
from v2v_llm_ros.fusion.viewpoint import Objects
from v2v_llm_ros.geometry.boxes import PEDESTRIAN
from v2v_llm_ros.planning.curve import Curve

OWN_LENGTH, OWN_WIDTH = OWN_BOX[3:5]


class Occupancy(NamedTuple):
    """(N, T) arrays, grown by the planner's own footprint, so that it is a point on the path."""

    near: np.ndarray  # the station at which the planner would first touch the object
    far: np.ndarray  # and the one at which it would be past it
    offset: np.ndarray  # of the object's centre, to the left
    half_width: np.ndarray
    heading: np.ndarray  # of the path there

    def clearance(self) -> np.ndarray:
        """The sideways gap when passing; negative when it is in the way."""
        return np.abs(self.offset) - self.half_width


@compiled
def _predicted(boxes: Table, velocities: Table, classes: Indices, times: Vector) -> Stack:
    centres = np.empty((len(boxes), len(times), 2))
    for index in range(len(boxes)):
        cos, sin = math.cos(boxes[index, 6]), math.sin(boxes[index, 6])
        x, y = velocities[index, 0], velocities[index, 1]
        along, across = x * cos + y * sin, y * cos - x * sin
        if classes[index] != PEDESTRIAN:
            across = math.copysign(min(abs(across), 0.3 * abs(along)), across)
        for k in range(len(times)):
            centres[index, k, 0] = boxes[index, 0] + (along * cos - across * sin) * times[k]
            centres[index, k, 1] = boxes[index, 1] + (along * sin + across * cos) * times[k]
    return centres


def predicted(objects: Objects, times: np.ndarray) -> np.ndarray:
    """(N, T, 2) centres at constant velocity. A vehicle cannot drift sideways."""
    return _predicted(objects.boxes, objects.velocities, objects.classes, times)


@compiled
def _extents(boxes: Table, stations: Table, headings: Table) -> Stack:
    extents = np.empty((3, *stations.shape))
    for index in range(len(boxes)):
        length, width, cos, sin = boxes[index, 3], boxes[index, 4], 0.0, 0.0
        for k in range(stations.shape[1]):
            if k == 0 or headings[index, k] != headings[index, k - 1]:
                turn = boxes[index, 6] - headings[index, k]
                cos, sin = abs(math.cos(turn)), abs(math.sin(turn))
            half_long = (length * cos + width * sin + OWN_LENGTH) / 2
            extents[0, index, k] = stations[index, k] - half_long
            extents[1, index, k] = stations[index, k] + half_long
            extents[2, index, k] = (length * sin + width * cos + OWN_WIDTH) / 2
    return extents


def occupancy(path: Curve, boxes: np.ndarray, centres: np.ndarray) -> Occupancy:
    station, offset, heading = path.locate(centres)
    near, far, half_width = _extents(boxes, station, heading)
    return Occupancy(near, far, offset, half_width, heading)
