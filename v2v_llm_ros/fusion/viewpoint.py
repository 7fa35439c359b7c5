"""A scene as one agent has it: in that agent's frame, with what it sees itself put first."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from v2v_llm_ros.compiled import Indices, Table, Vector, compiled
from v2v_llm_ros.fusion import tracker
from v2v_llm_ros.fusion.scene import Scene
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import VEHICLE, move_boxes
from v2v_llm_ros.perception.presets import BOX_SCORE

# Nothing that another sender says moves or erases an object that the asker sees this well.
OWN_TRUST, OWN_FLOOR = 0.6, 0.85
SETTLED = 0.35  # seconds after which its own track gives the velocity too


@dataclass(frozen=True)
class Objects:
    """Road users in an agent's frame."""

    boxes: np.ndarray  # (N, 7)
    velocities: np.ndarray  # (N, 2), over the ground
    classes: np.ndarray  # (N,)
    real: np.ndarray  # (N,) the probability that each exists

    def __getitem__(self, index: np.ndarray) -> "Objects":
        return Objects(
            self.boxes[index], self.velocities[index], self.classes[index], self.real[index]
        )


@compiled
def _prefer_own(
    boxes: Table, velocities: Table, real: Vector, tracks: Table, objects: Indices
) -> None:
    for row in range(len(tracks)):
        track, index = tracks[row], objects[row]
        for column in range(boxes.shape[1]):
            boxes[index, column] = track[column]
        if track[tracker.AGE] > SETTLED:
            for axis in range(2):
                velocities[index, axis] = track[tracker.VELOCITY_X + axis]
        real[index] = max(real[index], OWN_FLOOR)


@compiled
def _move(boxes: Table, velocities: Table, pose: Table, turn: float) -> None:
    """A vehicle is nearly level, so every box turns alike."""
    for index in range(len(boxes)):
        x, y, z = boxes[index, 0], boxes[index, 1], boxes[index, 2]
        for k in range(3):
            boxes[index, k] = pose[k, 0] * x + pose[k, 1] * y + pose[k, 2] * z + pose[k, 3]
        x, y = velocities[index, 0], velocities[index, 1]
        for k in range(2):
            velocities[index, k] = pose[k, 0] * x + pose[k, 1] * y
        boxes[index, 6] += turn


class Viewpoint:
    def __init__(self, scene: Scene, asker: int, real: np.ndarray) -> None:
        self.scene, self.agent = scene, scene.agents[asker]
        assert self.agent.pose is not None
        self.pose = self.agent.pose
        self.from_scene = poses.inverse(self.pose)
        tracks, objects = self.agent.tracks, self.agent.objects
        trusted = tracks[:, tracker.SCORE] >= OWN_TRUST
        tracks, objects = tracks[trusted], objects[trusted]
        boxes, velocities, real = scene.boxes.copy(), scene.velocities.copy(), real.astype(float)
        _prefer_own(boxes, velocities, real, tracks, objects)
        real[scene.connected] = 1.0
        _move(boxes, velocities, self.from_scene, -poses.heading(self.pose))
        self.objects = Objects(boxes, velocities, scene.classes, real)
        # The asker itself, and any other sender's stray box of it.
        self.is_asker = np.zeros(len(boxes), bool)
        if self.agent.body is not None:
            inside = (np.abs(boxes[:, 0]) < 2.5) & (np.abs(boxes[:, 1]) < 1.3)
            self.is_asker = inside & (scene.classes == VEHICLE)
            self.is_asker[self.agent.body] = True
            self.is_asker[objects] = False

    @cached_property
    def detected(self) -> tuple[np.ndarray, np.ndarray]:
        """The objects that the asker detects now, and its own boxes of them."""
        tracks = self.agent.tracks
        sure = tracks[:, tracker.SCORE] >= BOX_SCORE
        return self.agent.objects[sure], move_boxes(self.from_scene, tracks[sure, tracker.BOX])

    def seen_by(self, index: int) -> list[str]:
        agents = zip(self.scene.agents, self.scene.mean_scores[index], strict=True)
        return [agent.name for agent, score in agents if score > 0 or agent.body == index]

    def watchers(self, points: np.ndarray) -> np.ndarray:
        """(P, agents): whether each agent sees free space at each (P, 2) point."""
        in_scene = poses.move_points(self.pose, points)
        sees = np.zeros((len(points), len(self.scene.agents)), bool)
        for index, agent in enumerate(self.scene.agents):
            scene_map = agent.source.features.scene_map
            if scene_map and agent.sweep_pose is not None:
                local = (in_scene - agent.sweep_pose[:3, 3]) @ agent.sweep_pose[:3, :2]
                sees[:, index] = scene_map.seen_beyond(local) > 0.5
        return sees
