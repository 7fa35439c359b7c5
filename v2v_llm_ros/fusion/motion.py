"""An agent's own motion, from its recent poses."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from v2v_llm_ros.geometry import poses

WINDOW = 0.3  # seconds over which speed and turn rate are measured
EARLIER = 0.7  # acceleration compares with the speed this long before
MAX_SPEED = 70.0  # m/s; a faster change of pose is a jump of the localiser
JITTER = 1.0  # metres by which a pose may move on top of that
MIN_STEP = 0.02  # seconds; poses closer together say nothing of speed


@dataclass(frozen=True)
class Motion:
    speed: float  # m/s along `course`
    course: float  # direction of travel in the agent's frame
    turn_rate: float  # rad/s
    acceleration: float  # m/s²
    recent_turn_change: float  # rad/s², between the last two windows


def estimate_motion(history: np.ndarray) -> Motion:
    """From (N ≥ 2, 4) rows of time, x, y and unwrapped yaw, oldest first."""
    times = history[:, 0] - history[-1, 0]
    window = min(WINDOW, -times[0])
    ends = [-min(ago, -times[0] - window) for ago in (0, WINDOW, EARLIER)]
    moments = np.array([*ends, *(end - window for end in ends)])
    states = np.array([np.interp(moments, times, history[:, column]) for column in (1, 2, 3)])
    dx, dy, turns = (states[:, :3] - states[:, 3:]) / window
    speeds, spans = np.hypot(dx, dy), [max(-end, WINDOW) for end in ends]
    direction = math.atan2(dy[0], dx[0]) + turns[0] * window / 2
    course = math.remainder(direction - history[-1, 3], math.tau)
    if speeds[0] < 1.0:  # at a crawl, the direction of travel is mostly noise
        speeds, course = speeds * max(math.cos(course), 0), 0.0
    return Motion(
        float(speeds[0]),
        course,
        float(turns[0]),
        float((speeds[0] - speeds[2]) / spans[2]),
        float((turns[0] - turns[1]) / spans[1]),
    )


class Odometer:
    def __init__(self) -> None:
        self._history: deque[tuple[float, float, float, float]] = deque(maxlen=64)

    def add(self, stamp: float, pose: np.ndarray) -> Motion | None:
        """None until there are two poses."""
        x, y, yaw = pose[0, 3], pose[1, 3], poses.heading(pose)
        if self._history:
            before, last_x, last_y, last_yaw = self._history[-1]
            if stamp - before < MIN_STEP:
                return self._motion()
            yaw = last_yaw + math.remainder(yaw - last_yaw, math.tau)
            if math.hypot(x - last_x, y - last_y) > MAX_SPEED * (stamp - before) + JITTER:
                self._history.clear()
        self._history.append((stamp, x, y, yaw))
        return self._motion()

    def _motion(self) -> Motion | None:
        return estimate_motion(np.array(self._history)) if len(self._history) > 1 else None


def advanced(pose: np.ndarray, motion: Motion | None, seconds: float) -> np.ndarray:
    """Where the agent will be shortly."""
    if motion is None or seconds == 0:
        return pose
    turn, distance = motion.turn_rate * seconds, motion.speed * seconds
    direction = motion.course + turn / 2
    x, y = distance * math.cos(direction), distance * math.sin(direction)
    return pose @ poses.from_heading(x, y, 0, turn)
