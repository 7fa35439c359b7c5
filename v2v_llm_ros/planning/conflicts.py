"""Where each road user will be, relative to a path."""

from typing import NamedTuple

import numpy as np

from v2v_llm_ros.fusion.scene import OWN_BOX
from v2v_llm_ros.fusion.viewpoint import Objects
from v2v_llm_ros.geometry.boxes import PEDESTRIAN, along_and_across
from v2v_llm_ros.planning.paths import Curve

OWN_LENGTH, OWN_WIDTH = OWN_BOX[3:5]


class Occupancy(NamedTuple):
    """(N, T) arrays, grown by the planner's own footprint, so that it is a point on the path."""

    near: np.ndarray  # the station at which the planner would first touch the object
    far: np.ndarray  # and the one at which it would be past it
    offset: np.ndarray  # of the object's centre, to the left
    half_width: np.ndarray
    heading: np.ndarray  # of the path there

    def clearance(self, swerve: np.ndarray | float = 0.0) -> np.ndarray:
        """The sideways gap when passing `swerve` left of the path; negative when in the way."""
        return np.abs(self.offset - swerve) - self.half_width


def predicted(objects: Objects, times: np.ndarray) -> np.ndarray:
    """(N, T, 2) centres at constant velocity. A vehicle cannot drift sideways."""
    cos, sin = np.cos(objects.boxes[:, 6]), np.sin(objects.boxes[:, 6])
    along, across = along_and_across(objects.velocities, objects.boxes[:, 6])
    limit = np.where(objects.classes == PEDESTRIAN, np.inf, 0.3 * np.abs(along))
    across = across.clip(-limit, limit)
    velocities = np.column_stack([along * cos - across * sin, along * sin + across * cos])
    return objects.boxes[:, None, :2] + velocities[:, None] * times[:, None]


def occupancy(path: Curve, boxes: np.ndarray, centres: np.ndarray) -> Occupancy:
    station, offset, heading = path.locate(centres)
    turn = boxes[:, 6:7] - heading
    cos, sin = np.abs(np.cos(turn)), np.abs(np.sin(turn))
    half_long = (boxes[:, 3:4] * cos + boxes[:, 4:5] * sin + OWN_LENGTH) / 2
    half_wide = (boxes[:, 3:4] * sin + boxes[:, 4:5] * cos + OWN_WIDTH) / 2
    return Occupancy(station - half_long, station + half_long, offset, half_wide, heading)
