"""Checks a plan by geometry alone, and changes it as little as it must to pass."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from v2v_llm_ros.fusion.motion import Motion
from v2v_llm_ros.fusion.viewpoint import Objects
from v2v_llm_ros.geometry.boxes import PEDESTRIAN
from v2v_llm_ros.planning import paths
from v2v_llm_ros.planning.conflicts import Occupancy, occupancy, predicted
from v2v_llm_ros.planning.paths import TIMES, WAYPOINT_STEP, Curve

MAX_BRAKING, MAX_ACCELERATION, MAX_SIDEWAYS = 7.0, 4.5, 7.0  # m/s²
MAX_CURVATURE = 0.3  # rad/m
CREDIBLE = 0.4  # objects at least this likely to be real are avoided
GAP = 0.8  # metres kept ahead
PEDESTRIAN_BERTH = 0.3  # metres kept to the side
ALONGSIDE, PASSING = 1.0, 0.25  # metres past the bumper; and of the gap then, that may be lost
CHECK_TIMES = np.arange(0, TIMES[-1] + 0.01, 0.25)
REPAIRS = np.array([0, 0.4, 0.8, 1.3, 1.9, 2.6, 3.4, 4.3, 5.5, MAX_BRAKING])  # m/s² of braking
SWERVES = np.array([0, 0.25, -0.25, 0.5, -0.5, 0.9, -0.9, 1.4, -1.4, 2, -2])  # metres to the left
SWERVE_COST = 1.0  # metres of lost progress that a metre of swerve is worth
_KNOTS = np.concatenate([[0], TIMES])
_RESAMPLE = np.array([np.interp(CHECK_TIMES, _KNOTS, row) for row in np.eye(len(_KNOTS))[1:]])


class Safety(StrEnum):
    PASSED = "passed"
    REPAIRED = "repaired"  # slowed, or moved a little to one side
    STOP = "stop"  # nothing was clear, or the plan was unusable: a controlled stop
    UNCHECKED = "unchecked"


class Checked(NamedTuple):
    waypoints: np.ndarray  # (WAYPOINTS, 2)
    safety: Safety


def braking_stations(speed: float, braking: np.ndarray | float) -> np.ndarray:
    """(..., WAYPOINTS) metres covered at each constant deceleration."""
    rate = np.asarray(braking)[..., None]
    moving = np.minimum(TIMES, speed / np.maximum(rate, 1e-6))
    return speed * moving - rate * moving**2 / 2


def between_waypoints(waypoints: np.ndarray) -> np.ndarray:
    """(CHECK_TIMES, 2) places of a plan, from the origin."""
    return _RESAMPLE.T @ waypoints


def _drivable(path: Curve, stations: np.ndarray, speed: float) -> np.ndarray:
    """For each row of (K, WAYPOINTS) stations."""
    speeds = np.diff(stations, prepend=0) / WAYPOINT_STEP
    change = np.diff(speeds, prepend=speed) / WAYPOINT_STEP
    index = (stations - speeds * WAYPOINT_STEP / 2) / path.spacing
    bend = np.abs(path.curvatures())[index.clip(0, paths.SAMPLES - 1).astype(int)]
    steerable = (bend * speeds**2 <= MAX_SIDEWAYS) & ((bend <= MAX_CURVATURE) | (speeds < 0.5))
    return (steerable & (change >= -MAX_BRAKING - 1e-6) & (change <= MAX_ACCELERATION)).all(axis=1)


def _swerved(stations: np.ndarray, swerve: np.ndarray, speed: float) -> np.ndarray:
    """Metres aside at each station. Swerves of every size steer alike, well within the grip."""
    done = (stations / ((5 + 1.1 * speed) * np.sqrt(np.abs(swerve) + 1e-6))).clip(0, 1)
    return swerve * done * done * (3 - 2 * done)


def _clear(
    taken: Occupancy, berth: np.ndarray, stations: np.ndarray, swerves: np.ndarray, speed: float
) -> np.ndarray:
    """(2, K, S): for (K, WAYPOINTS) stations and each swerve, is it clear throughout; and while it
    moves.
    """
    # Braking is no answer to a follower, so only what is now level or ahead counts.
    matters = (taken.clearance() < berth + swerves.max()).any(axis=1) & (
        taken.near[:, 0] + taken.far[:, 0] > 0
    )
    taken, berth = Occupancy(*(part[matters] for part in taken)), berth[matters]
    # What is alongside already is a matter for the plan only if the plan closes on it.
    alongside = np.minimum(berth, taken.clearance()[:, :1] - PASSING)
    berth = np.where(taken.near[:, :1] < -ALONGSIDE, alongside, berth)
    mine = (stations @ _RESAMPLE)[:, None]
    moving = np.diff(mine) > 0.02
    reached = mine[..., 1:] + GAP * moving > taken.near[:, 1:]
    level = reached & (mine[..., :-1] < taken.far[:, :-1])
    aside = _swerved(mine[:, None], swerves[:, None, None], speed)
    touching = (taken.clearance(aside) < berth)[..., 1:] & level[:, None]
    return np.array([~each.any(axis=(2, 3)) for each in (touching, touching & moving[:, None])])


def check(
    waypoints: np.ndarray,
    motion: Motion,
    objects: Objects,
    plans: dict[int, np.ndarray] | None = None,
    leeway: float = 0.0,
) -> Checked:
    """`objects` leaves the planner out. `plans` gives some of them (CHECK_TIMES, 2) futures.

    A repair may move the plan up to `leeway` metres sideways.
    """
    speed = paths.present_speed(motion)
    stop = braking_stations(speed, MAX_BRAKING)
    if waypoints.shape != (len(TIMES), 2) or not (np.abs(waypoints) < 1e3).all():
        return Checked(paths.coasting_path(motion).place(stop), Safety.STOP)
    centres = predicted(objects, CHECK_TIMES)
    for index, future in (plans or {}).items():
        centres[index] = future
    credible = objects.real >= CREDIBLE
    planned = np.cumsum(np.hypot(*np.diff(waypoints, axis=0, prepend=0).T))
    path = Curve.through(waypoints, max(planned[-1], stop[-1]) + 10, motion.course)
    if (
        np.cos(path.headings[0] - motion.course) < np.cos(0.8 if speed < 3 else 0.4)
        and planned[-1] > 0.5
    ):
        return Checked(paths.coasting_path(motion).place(stop), Safety.STOP)
    steps = np.minimum(
        np.diff(planned, prepend=0), np.diff(braking_stations(speed, REPAIRS), prepend=0)
    )
    options = np.vstack([planned, np.maximum(np.cumsum(steps, axis=1), stop)])
    drivable = _drivable(path, options, speed)
    swerves = SWERVES[np.abs(SWERVES) <= leeway]
    berth = PEDESTRIAN_BERTH * (objects.classes[credible, None] == PEDESTRIAN)
    taken = occupancy(path, objects.boxes[credible], centres[credible])
    clear, blameless = drivable[:, None] & _clear(taken, berth, options, swerves, speed)
    if clear[0, 0]:
        return Checked(waypoints, Safety.PASSED)
    change = (planned - options).mean(axis=1, keepdims=True) + SWERVE_COST * np.abs(swerves)
    for good, verdict in ((clear, Safety.REPAIRED), (blameless, Safety.STOP)):
        if good.any():
            option, swerve = np.unravel_index(np.where(good, change, np.inf).argmin(), good.shape)
            offsets = _swerved(options[option], swerves[swerve], speed)
            return Checked(path.place(options[option], offsets), verdict)
    return Checked((path if drivable[-1] else paths.coasting_path(motion)).place(stop), Safety.STOP)
