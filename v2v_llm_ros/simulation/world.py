"""A simulated place: scenery, traffic, and the connected agents that carry a LiDAR."""

from dataclasses import dataclass

import numpy as np

from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import Labels, unit_vectors
from v2v_llm_ros.simulation.lidar import Lidar, sweep
from v2v_llm_ros.simulation.scenery import Parked, ground_height
from v2v_llm_ros.simulation.shapes import Solid
from v2v_llm_ros.simulation.traffic import Traffic


@dataclass(frozen=True)
class Agent:
    name: str
    lidar: Lidar
    actor: int | None  # index into the traffic; None for a roadside unit
    place: tuple[float, float, float] = (0.0, 0.0, 0.0)  # a roadside unit's x, y and yaw
    tilt: tuple[float, float] = (0.0, 0.0)  # the mounting's roll and pitch


class World:
    """Objects are numbered: the traffic's actors first, then the parked vehicles."""

    def __init__(
        self,
        seed: int,
        terrain: np.ndarray,
        scenery: list[Solid],
        parked: list[Parked],
        traffic: Traffic,
        agents: list[Agent],
    ) -> None:
        self.seed, self.terrain, self.traffic, self.agents = seed, terrain, traffic, agents
        bodies = traffic.bodies + [body for body, *_ in parked]
        self._sizes = np.array([body.size for body in bodies])
        self._classes = np.array([body.kind for body in bodies])
        self._parked = np.array([place for _, *place in parked]).reshape(-1, 3)
        self._parts = np.array([solid for body in bodies for solid in body.solids])
        self._owners = np.repeat(np.arange(len(bodies)), [len(body.solids) for body in bodies])
        self._scenery = np.array(scenery).reshape(-1, len(Solid._fields))
        self._scenery[:, 2:4] += ground_height(terrain, self._scenery)[:, None]

    def labels(self, traffic: Traffic | None = None) -> Labels:
        """Every object in the map frame, seen or not; optionally in a forked future."""
        states = (traffic or self.traffic).states
        moving = np.column_stack([states["x"], states["y"], states["yaw"]])
        places = np.concatenate([moving, self._parked])
        z = ground_height(self.terrain, places) + self._sizes[:, 2] / 2
        boxes = np.column_stack([places[:, :2], z, self._sizes, poses.wrap(places[:, 2])])
        return Labels(boxes, np.arange(len(boxes)), self._classes)

    def pose(self, agent: Agent) -> np.ndarray:
        """The agent's LiDAR in the map frame. A vehicle leans with the ground."""
        x, y, yaw = agent.place
        if agent.actor is not None:
            x, y, yaw = self.traffic.states[["x", "y", "yaw"]][agent.actor].item()
        probes = np.vstack([[0, 0], unit_vectors(np.array([yaw, yaw + np.pi / 2]))]) + [x, y]
        here, ahead, left = ground_height(self.terrain, probes)
        roll, pitch = np.add(
            agent.tilt, (left - here, here - ahead) if agent.actor is not None else 0
        )
        return poses.from_euler([x, y, here + agent.lidar.height, roll, pitch, yaw])

    def sweep(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        """The agent's (N, 4) points in its LiDAR frame, and how many fell on each object."""
        others = self._owners != agent.actor
        owners, parts = self._owners[others], self._parts[others]
        boxes = self.labels().boxes[owners]
        cos, sin = np.cos(boxes[:, 6]), np.sin(boxes[:, 6])
        x, y = parts[:, 0].copy(), parts[:, 1].copy()
        parts[:, 0], parts[:, 1] = boxes[:, 0] + x * cos - y * sin, boxes[:, 1] + x * sin + y * cos
        parts[:, 2:4] += ground_height(self.terrain, parts)[:, None]
        parts[:, 8] += boxes[:, 6]
        index = -1 if agent.actor is None else agent.actor
        seed = hash((self.seed, self.traffic.steps, index)) % 2**31
        solids = np.concatenate([parts, self._scenery])
        points, hits = sweep(agent.lidar, self.pose(agent), self.terrain, solids, seed)
        on_objects = owners[hits[(hits >= 0) & (hits < len(owners))]]
        return points, np.bincount(on_objects, minlength=len(self._sizes))
