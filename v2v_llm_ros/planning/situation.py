"""A brief as the numbers that the learned planner takes."""

import math
from typing import NamedTuple

import numpy as np

from v2v_llm_ros.compiled import Indices, Table, Vector, compiled
from v2v_llm_ros.fusion.viewpoint import Objects
from v2v_llm_ros.geometry.boxes import PEDESTRIAN
from v2v_llm_ros.planning import paths
from v2v_llm_ros.planning.conflicts import occupancy, predicted
from v2v_llm_ros.planning.curve import SAMPLES, Curve
from v2v_llm_ros.planning.pilot import Brief

NEAREST = 8  # objects that the planner looks at
FORECAST = np.arange(0, 4.01, 0.5)
OWN_INPUTS, OBJECT_INPUTS = 15, 22


class Situation(NamedTuple):
    """The planner's input. It is the same for a scene and its mirror image."""

    own: np.ndarray  # (OWN_INPUTS,)
    objects: np.ndarray  # (NEAREST, OBJECT_INPUTS); the first column is the chance of being real
    speeds: np.ndarray  # (WAYPOINTS,) of the rollout
    turning: np.ndarray  # (2,) turn rate and its change: the only signed inputs


@compiled
def _worries(near: Table, far: Table, clearance: Table, real: Vector, speed: float) -> Vector:
    """Lower for an object that is sooner and more surely in the way."""
    worries = np.empty(len(near))
    for index in range(len(near)):
        least, behind = np.inf, near[index, 0] + far[index, 0] < -8
        for k in range(len(FORECAST)):
            worry = max(clearance[index, k], 0) * 8 + abs(near[index, k]) / (1 + speed / 10)
            least = min(least, worry + 2 * FORECAST[k] + 200 * (far[index, k] < 2))
        worries[index] = least + 200 * behind + 15 * (1 - real[index])
    return worries


@compiled
def _approaches(
    kept: Indices, near: Table, clearance: Table, heading: Table, velocities: Table, speed: float
) -> Table:
    """How each kept object comes into the way, or comes nearest to it."""
    described = np.zeros((len(kept), OBJECT_INPUTS - 2))
    for slot in range(len(kept)):
        index, row, first, blocking = kept[slot], described[slot], 0, 0
        for k in range(len(FORECAST)):
            if not blocking and clearance[index, k] < clearance[index, first]:
                first = k
            blocking += clearance[index, k] < 0.4
        for k in range(5):
            row[k] = math.tanh(clearance[index, 2 * k])
        for k in range(3):
            row[5 + k] = math.tanh(clearance[index, 4 * k] / 5)
        cos, sin = math.cos(heading[index, first]), math.sin(heading[index, first])
        x, y, room = velocities[index, 0], velocities[index, 1], near[index, first]
        along, across = x * cos + y * sin, y * cos - x * sin
        closing, gap = speed - max(along, 0), max(room - 1.5, 0.3)
        rest = (
            blocking / len(FORECAST),
            FORECAST[first] / 2,
            near[index, 0] / 30,
            room / 30,
            math.tanh(room / 6),
            along / 10,
            math.tanh(along / 2),
            math.tanh(abs(across) / 3),
            math.tanh(closing / 5),
            math.tanh(closing * abs(closing) / (8 * gap)),
            math.tanh((1 + speed) / gap),
            math.tanh((room / max(speed, 2) - FORECAST[first]) / 3),
        )
        for k in range(len(rest)):
            row[8 + k] = rest[k]
    return described


def _describe_objects(path: Curve, speed: float, objects: Objects) -> np.ndarray:
    taken = occupancy(path, objects.boxes, predicted(objects, FORECAST))
    clearance = taken.clearance()
    worries = _worries(taken.near, taken.far, clearance, objects.real, speed)
    kept = worries.argsort()[: min(NEAREST, np.count_nonzero(worries < 80))]
    described = np.zeros((NEAREST, OBJECT_INPUTS), np.float32)
    rows = described[: len(kept)]
    rows[:, 0], rows[:, 1] = objects.real[kept], objects.classes[kept] == PEDESTRIAN
    rows[:, 2:] = _approaches(kept, taken.near, clearance, taken.heading, objects.velocities, speed)
    return described


def describe(brief: Brief) -> Situation:
    path, motion, objects, cruise = brief
    speed, own = motion.speed, np.zeros(OWN_INPUTS, np.float32)
    own[:7] = (
        speed / 10,
        math.tanh(speed),
        math.tanh(speed / 5),
        motion.acceleration / 2,
        math.tanh(motion.acceleration),
        abs(motion.turn_rate) * 3,
        np.sign(motion.turn_rate) * math.tanh(motion.recent_turn_change * 3),
    )
    if cruise is not None:
        stations = np.arange(SAMPLES) * path.spacing
        comfortable = np.minimum(np.sqrt(2.2 / (np.abs(path.curvatures()) + 1e-4)), cruise)
        ahead = np.interp(np.arange(4) * (2 + speed), stations, comfortable)
        approach = np.sqrt(comfortable**2 + 1.6 * stations).min()
        own[7:] = 1, cruise / 10, *np.tanh((np.array([cruise, approach, *ahead]) - speed) / 4)
    turning = np.tanh(np.array([motion.turn_rate, motion.recent_turn_change]) * 2) * (
        cruise is None
    )
    speeds = paths.rollout_speeds(motion)
    return Situation(
        own,
        _describe_objects(path, speed, objects),
        speeds.astype(np.float32),
        turning.astype(np.float32),
    )
