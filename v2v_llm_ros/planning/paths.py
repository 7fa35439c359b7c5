"""The paths that a vehicle may mean to follow, and its speeds if it carries on as it is."""

import math

import numpy as np

from v2v_llm_ros.fusion.motion import WINDOW, Motion
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import unit_vectors
from v2v_llm_ros.planning.curve import SAMPLES, Curve

WAYPOINT_STEP, WAYPOINTS = 0.5, 6
TIMES = WAYPOINT_STEP * np.arange(1, WAYPOINTS + 1)
FADE = 2.0  # seconds; the time constant with which turn rate and acceleration die away
TURN_GRIP = 2.5  # sideways m/s² of a commanded turn
_GAINS = FADE * (1 - np.exp(-(TIMES - WAYPOINT_STEP / 2) / FADE))


def look_ahead(motion: Motion) -> float:
    return 25 + 4 * motion.speed


def _stations(motion: Motion) -> np.ndarray:
    return np.arange(SAMPLES) * (look_ahead(motion) / (SAMPLES - 1))


def present_speed(motion: Motion) -> float:
    """`Motion.speed` is a mean over a window, so it lags by half of that."""
    return max(motion.speed + motion.acceleration * WINDOW / 2, 0.0)


def rollout_speeds(motion: Motion) -> np.ndarray:
    """The mean speed between waypoints, if the acceleration fades."""
    return np.maximum(motion.speed + motion.acceleration * _GAINS, 0)


def coasting_path(motion: Motion) -> Curve:
    """Where the vehicle goes if its turn rate fades."""
    stations = _stations(motion)
    turned = motion.turn_rate * FADE * (1 - np.exp(-stations / (max(motion.speed, 1.0) * FADE)))
    return Curve.from_headings(motion.course + turned, stations[1])


def rollout(motion: Motion) -> np.ndarray:
    """(WAYPOINTS, 2): the turn-rate-and-acceleration baseline."""
    return coasting_path(motion).place(np.cumsum(rollout_speeds(motion)) * WAYPOINT_STEP)


def constant_velocity(motion: Motion) -> np.ndarray:
    return TIMES[:, None] * motion.speed * unit_vectors(np.array(motion.course))


def turning_path(motion: Motion, side: int) -> Curve:
    """A quarter turn to the left (+1) or right (-1), or straight on (0)."""
    stations, radius = _stations(motion), max(9.0, motion.speed**2 / TURN_GRIP)
    return Curve.from_headings(
        motion.course + side * np.minimum(stations / radius, np.pi / 2), stations[1]
    )


def path_to_goal(motion: Motion, goal: np.ndarray) -> Curve:
    """The arc that leaves along the course and passes through `goal`; then straight on."""
    distance = max(math.hypot(*goal), 1e-3)
    bearing = float(poses.wrap(math.atan2(goal[1], goal[0]) - motion.course))
    stations, length = _stations(motion), distance / max(float(np.sinc(bearing / np.pi)), 0.1)
    return Curve.from_headings(
        motion.course + 2 * bearing * np.minimum(stations / length, 1), stations[1]
    )


def path_along_route(motion: Motion, route: np.ndarray) -> Curve:
    """Merges smoothly onto an (N ≥ 2, 2) polyline at its nearest point."""
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(route, axis=0).T))])
    steps = np.diff(route, axis=0)
    share = (-(route[:-1] * steps).sum(axis=1) / np.maximum(np.diff(along) ** 2, 1e-9)).clip(0, 1)
    nearest = np.hypot(*(route[:-1] + share[:, None] * steps).T).argmin()
    stations = _stations(motion)
    start = along[nearest] + share[nearest] * (along[nearest + 1] - along[nearest])
    points = np.column_stack([np.interp(start + stations, along, axis) for axis in route.T])
    blend = (1 - stations / (6 + motion.speed + 3 * np.hypot(*points[0]))).clip(0, 1) ** 2
    return Curve.through((points - points[0] * blend[:, None])[1:], stations[-1], motion.course)
