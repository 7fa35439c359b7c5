"""A scene as one agent has it: in that agent's frame, with what it sees itself put first."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from v2v_llm_ros.fusion import tracker
from v2v_llm_ros.fusion.scene import Scene
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import VEHICLE, move_boxes
from v2v_llm_ros.perception.presets import BOX_SCORE

# Nothing that another sender says moves or erases an object that the asker sees this well.
OWN_TRUST, OWN_FLOOR = 0.6, 0.85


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
        boxes[objects] = tracks[:, tracker.BOX]
        settled = tracks[:, tracker.AGE] > 0.35
        velocities[objects[settled]] = tracks[settled, tracker.VELOCITY]
        real[objects] = np.maximum(real[objects], OWN_FLOOR)
        real[scene.connected] = 1.0
        boxes[:, :3] = poses.move_points(self.from_scene, boxes[:, :3])
        boxes[:, 6] -= poses.heading(self.pose)  # a vehicle is nearly level
        self.objects = Objects(boxes, velocities @ self.from_scene[:2, :2].T, scene.classes, real)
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
