"""Checks a plan by geometry alone, and changes it as little as it must to pass."""

import math
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from v2v_llm_ros.compiled import Flags, Table, Vector, compiled
from v2v_llm_ros.fusion.motion import Motion
from v2v_llm_ros.fusion.viewpoint import Objects
from v2v_llm_ros.geometry.boxes import PEDESTRIAN
from v2v_llm_ros.planning import paths
from v2v_llm_ros.planning.conflicts import occupancy, predicted
from v2v_llm_ros.planning.curve import Curve
from v2v_llm_ros.planning.paths import TIMES, WAYPOINT_STEP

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
CLEAR, HIT_STANDING, HIT_MOVING = range(3)
_STEPS = np.eye(len(TIMES)) - np.eye(len(TIMES), k=-1)  # from waypoints to the moves between them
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


@compiled
def _slowed(planned: Vector, braking: Table) -> Table:
    """The plan's own stations, then the same held under each row of `braking`."""
    options = np.empty((1 + len(braking), len(planned)))
    for k in range(len(planned)):
        options[0, k] = planned[k]
    for row in range(len(braking)):
        station = last_planned = last_braking = 0.0
        for k in range(len(planned)):
            station += min(planned[k] - last_planned, braking[row, k] - last_braking)
            last_planned, last_braking = planned[k], braking[row, k]
            options[1 + row, k] = max(station, braking[-1, k])
    return options


@compiled
def _drivable(curvatures: Vector, spacing: float, options: Table, speed: float) -> Flags:
    """For each row of (K, WAYPOINTS) stations."""
    drivable = np.zeros(len(options), np.bool_)
    for row in range(len(options)):
        last_station, last_speed, good = 0.0, speed, True
        for station in options[row]:
            now = (station - last_station) / WAYPOINT_STEP
            middle = min(max((station + last_station) / 2 / spacing, 0), len(curvatures) - 1)
            bend, change = abs(curvatures[int(middle)]), (now - last_speed) / WAYPOINT_STEP
            good &= bend * now**2 <= MAX_SIDEWAYS and (bend <= MAX_CURVATURE or now < 0.5)
            good &= -MAX_BRAKING - 1e-6 <= change <= MAX_ACCELERATION
            last_station, last_speed = station, now
        drivable[row] = good
    return drivable


@compiled
def _swerved(station: float, swerve: float, speed: float) -> float:
    """Metres aside at a station. Swerves of every size steer alike, well within the grip."""
    done = min(max(station / ((5 + 1.1 * speed) * math.sqrt(abs(swerve) + 1e-6)), 0), 1)
    return swerve * done * done * (3 - 2 * done)


@compiled
def _faults(
    near: Table,
    far: Table,
    offset: Table,
    half_width: Table,
    berths: Vector,
    stations: Table,
    swerves: Vector,
    speed: float,
) -> Table:
    """For (K, CHECK_TIMES) stations and each swerve: CLEAR, HIT_STANDING or HIT_MOVING."""
    faults = np.zeros((len(stations), len(swerves)))
    for index in range(len(near)):
        if near[index, 0] + far[index, 0] <= 0:  # braking is no answer to a follower
            continue
        berth = berths[index]
        if near[index, 0] < -ALONGSIDE:  # what is alongside matters only if the plan closes on it
            berth = min(berth, abs(offset[index, 0]) - half_width[index, 0] - PASSING)
        for k in range(1, near.shape[1]):
            if abs(offset[index, k]) - half_width[index, k] >= berth + abs(swerves[-1]):
                continue
            for row in range(len(stations)):
                before, here = stations[row, k - 1], stations[row, k]
                moving = here - before > 0.02
                if here + GAP * moving <= near[index, k] or before >= far[index, k - 1]:
                    continue
                for column in range(len(swerves)):
                    aside = _swerved(here, swerves[column], speed)
                    if abs(offset[index, k] - aside) - half_width[index, k] < berth:
                        fault = HIT_MOVING if moving else HIT_STANDING
                        faults[row, column] = max(faults[row, column], fault)
    return faults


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
    braking = braking_stations(speed, REPAIRS)
    stop = braking[-1]
    if waypoints.shape != (len(TIMES), 2) or not (np.abs(waypoints) < 1e3).all():
        return Checked(paths.coasting_path(motion).place(stop), Safety.STOP)
    planned = np.hypot(*(_STEPS @ waypoints).T).cumsum()
    path = Curve.through(waypoints, max(planned[-1], stop[-1]) + 10, motion.course)
    astray = math.cos(path.headings[0] - motion.course) < math.cos(0.8 if speed < 3 else 0.4)
    if astray and planned[-1] > 0.5:
        return Checked(paths.coasting_path(motion).place(stop), Safety.STOP)
    centres, credible = predicted(objects, CHECK_TIMES), objects.real >= CREDIBLE
    for index, future in (plans or {}).items():
        centres[index] = future
    near, far, offset, half_width, _ = occupancy(path, objects.boxes[credible], centres[credible])
    berths = PEDESTRIAN_BERTH * (objects.classes[credible] == PEDESTRIAN)
    options, swerves = _slowed(planned, braking), SWERVES[np.abs(SWERVES) <= leeway]
    drivable = _drivable(path.curvatures(), path.spacing, options, speed)
    faults = _faults(near, far, offset, half_width, berths, options @ _RESAMPLE, swerves, speed)
    if drivable[0] and faults[0, 0] == CLEAR:
        return Checked(waypoints, Safety.PASSED)
    change = (planned - options).mean(axis=1, keepdims=True) + SWERVE_COST * np.abs(swerves)
    for worst, verdict in ((CLEAR, Safety.REPAIRED), (HIT_STANDING, Safety.STOP)):
        costs = np.where(drivable[:, None] & (faults <= worst), change, np.inf)
        option, swerve = divmod(int(costs.argmin()), len(swerves))
        if costs[option, swerve] < np.inf:
            offsets = [_swerved(station, swerves[swerve], speed) for station in options[option]]
            return Checked(path.place(options[option], np.array(offsets)), verdict)
    return Checked((path if drivable[-1] else paths.coasting_path(motion)).place(stop), Safety.STOP)
