"""The line that a plan follows, in the planner's frame, and where things are along it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from v2v_llm_ros.fusion.motion import WINDOW, Motion
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import unit_vectors

WAYPOINT_STEP, WAYPOINTS = 0.5, 6
TIMES = WAYPOINT_STEP * np.arange(1, WAYPOINTS + 1)
FADE = 2.0  # seconds; the time constant with which turn rate and acceleration die away
SAMPLES = 40
TURN_GRIP = 2.5  # sideways m/s² of a commanded turn


@dataclass(frozen=True)
class Curve:
    """Evenly spaced points from the origin. It carries on straight past both ends."""

    points: np.ndarray  # (SAMPLES, 2)
    headings: np.ndarray  # (SAMPLES,)
    spacing: float

    @classmethod
    def from_headings(cls, headings: np.ndarray, spacing: float) -> Self:
        steps = unit_vectors((headings[:-1] + headings[1:]) / 2) * spacing
        return cls(np.concatenate([np.zeros((1, 2)), np.cumsum(steps, axis=0)]), headings, spacing)

    @classmethod
    def through(cls, points: np.ndarray, length: float, course: float) -> Self:
        """From the origin through (N, 2) points."""
        line = np.concatenate([np.zeros((1, 2)), points])
        steps = np.diff(line, axis=0)
        lengths = np.hypot(steps[:, 0], steps[:, 1])
        moving = lengths > 0.3
        if not moving.any():
            return cls.from_headings(np.full(SAMPLES, course), length / (SAMPLES - 1))
        line, lengths = line[np.append(True, moving)], lengths[moving]
        onward = steps[moving][-1] / lengths[-1] * length
        line, along = np.vstack([line, line[-1] + onward]), np.cumsum([0, *lengths, length])
        stations = np.linspace(0, length, SAMPLES)
        x, y = np.interp(stations, along, line[:, 0]), np.interp(stations, along, line[:, 1])
        headings = np.unwrap(np.arctan2(np.gradient(y), np.gradient(x)))
        return cls(np.column_stack([x, y]), headings, stations[1])

    def place(self, stations: np.ndarray, offsets: np.ndarray | float = 0.0) -> np.ndarray:
        """The points `stations` metres along and `offsets` metres to the left."""
        index = np.rint(stations / self.spacing).clip(0, SAMPLES - 1).astype(int)
        forward = unit_vectors(self.headings[index])
        left = forward[..., ::-1] * (-1, 1)
        ahead = stations - index * self.spacing
        return (
            self.points[index] + forward * ahead[..., None] + left * np.asarray(offsets)[..., None]
        )

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The station, leftward offset and path heading at (..., 2) points."""
        index = (points @ self.points.T - (self.points**2).sum(axis=1) / 2).argmax(axis=-1)
        heading, away = self.headings[index], points - self.points[index]
        cos, sin = np.cos(self.headings)[index], np.sin(self.headings)[index]
        station = index * self.spacing + away[..., 0] * cos + away[..., 1] * sin
        return station, away[..., 1] * cos - away[..., 0] * sin, heading

    def curvatures(self) -> np.ndarray:
        """(SAMPLES,) radians a metre, over about four metres."""
        reach = max(round(2 / self.spacing), 1)
        index = np.arange(SAMPLES)
        low, high = np.maximum(index - reach, 0), np.minimum(index + reach, SAMPLES - 1)
        return (self.headings[high] - self.headings[low]) / ((high - low) * self.spacing)


def look_ahead(motion: Motion) -> float:
    return 25 + 4 * motion.speed


def _stations(motion: Motion) -> np.ndarray:
    return np.linspace(0, look_ahead(motion), SAMPLES)


def present_speed(motion: Motion) -> float:
    """`Motion.speed` is a mean over a window, so it lags by half of that."""
    return max(motion.speed + motion.acceleration * WINDOW / 2, 0.0)


def rollout_speeds(motion: Motion) -> np.ndarray:
    """The mean speed between waypoints, if the acceleration fades."""
    gained = motion.acceleration * FADE * (1 - np.exp(-(TIMES - WAYPOINT_STEP / 2) / FADE))
    return np.maximum(motion.speed + gained, 0)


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
