"""A kinematic controller that drives one of the traffic's vehicles along timed trajectories."""

import math
from typing import NamedTuple

import numpy as np

from v2v_llm_ros.geometry import poses
from v2v_llm_ros.simulation.traffic import MAX_BRAKING, STEP, Traffic

MAX_ACCELERATION, MAX_CURVATURE, GRIP = 3.0, 0.25, 7.0  # m/s², rad/m, m/s²
LAG = 0.15  # seconds; the time constant of brakes, throttle and steering
PREVIEW = 0.65  # seconds ahead, at which the trajectory's speed is aimed for


class Trajectory(NamedTuple):
    times: np.ndarray  # (N,) of the simulation
    places: np.ndarray  # (N, 2) in the map


class Controller:
    def __init__(self, traffic: Traffic, actor: int) -> None:
        """Takes the vehicle over from its driver. The others still react to it."""
        self.traffic, self.state = traffic, traffic.states[actor]
        self.state["steered"], self._path = 1, traffic.paths[self.state["route"]]
        here = int(self.state["along"])
        self.curvature = float(self._path[here + 1, 2] - self._path[here, 2])

    def _wanted(self, trajectory: Trajectory | None) -> tuple[float, float]:
        """Acceleration and curvature. With nothing to follow, it stops."""
        me, speed = self.state, self.state["speed"]
        later = trajectory.times > self.traffic.time if trajectory else np.zeros(0, bool)
        if not trajectory or later.sum() < 2:
            return -MAX_BRAKING, self.curvature
        to_me = poses.inverse(poses.from_euler([me["x"], me["y"], 0, 0, 0, me["yaw"]]))
        line = np.vstack([[0, 0], poses.move_points(to_me, trajectory.places[later])[:, :2]])
        times = np.append(0, trajectory.times[later] - self.traffic.time)
        steps = np.append(max(line[1, 0], 0), np.hypot(*np.diff(line[1:], axis=0).T))
        speeds, stations = steps / np.diff(times), np.cumsum([0, *steps])
        acceleration = (
            np.interp(PREVIEW, (times[1:-1] + times[2:]) / 2, speeds[1:]) - speed
        ) / PREVIEW
        if speeds[1] < 0.2:  # it stops sooner than the preview
            acceleration = min(acceleration, -(speed**2) / (2 * stations[2] + 0.01))
        if stations[-1] < 1.5:
            return acceleration, self.curvature
        x, y = (np.interp(2.5 + 0.4 * speed, stations, axis) for axis in line.T)
        return acceleration, 2 * y / (x * x + y * y)  # pure pursuit

    def step(self, trajectory: Trajectory | None) -> None:
        """Moves the vehicle, and then the rest of the traffic, one step on."""
        me, (acceleration, curvature) = self.state, self._wanted(trajectory)
        share = 1 - math.exp(-STEP / LAG)
        most = min(MAX_CURVATURE, GRIP / (me["speed"] ** 2 + 1e-6))
        acceleration = min(max(acceleration, -MAX_BRAKING), MAX_ACCELERATION)
        me["acceleration"] += share * (acceleration - me["acceleration"])
        self.curvature += share * (min(max(curvature, -most), most) - self.curvature)
        speed = max(me["speed"] + me["acceleration"] * STEP, 0)
        distance, me["speed"] = (me["speed"] + speed) / 2 * STEP, speed
        heading = me["yaw"] + self.curvature * distance / 2
        me["x"] += distance * math.cos(heading)
        me["y"] += distance * math.sin(heading)
        me["yaw"] += self.curvature * distance
        x, y, direction = self._path[int(me["along"])]
        along = (me["x"] - x) * math.cos(direction) + (me["y"] - y) * math.sin(direction)
        me["along"] = min(int(me["along"]) + along, len(self._path) - 2)
        self.traffic.step()
