"""A route in the map, as the question that asks for a plan along it."""

from typing import NamedTuple

import numpy as np

from v2v_llm_ros.fusion.store import Store
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.reasoning.queries import Kind, Query

ROUTE_POINTS = 300  # used, from the one nearest the vehicle


def own_pose(store: Store, name: str, now: float) -> tuple[float, np.ndarray]:
    """The time that answers refer to, and the vehicle's pose then."""
    scene = store.scene(now, name)
    return scene.stamp, scene.agents[scene.index(name)].own_pose


class Route(NamedTuple):
    points: np.ndarray = np.empty((0, 2))  # in the map; with none, the vehicle carries on
    speed: float = 0.0  # m/s to cruise at; 0 keeps the present speed

    def query(self, pose: np.ndarray) -> Query:
        if not len(self.points):
            return Query(Kind.PLAN)
        nearest = np.hypot(*(self.points - pose[:2, 3]).T).argmin()
        points = self.points[max(nearest - 1, 0) :][:ROUTE_POINTS]
        local = poses.move_points(poses.inverse(poses.levelled(pose)), points)[:, :2]
        if local[-1, 0] <= 0 and nearest == len(self.points) - 1:
            return Query(Kind.PLAN, command="stop")  # the route's end is behind it
        return Query(Kind.PLAN, path=local, speed=self.speed or None)
