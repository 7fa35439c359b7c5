"""A scene as the numbers that are projected into the language model.

Nothing here depends on who asks, so a scene is encoded once however many questions follow.
Absolute positions are left out: they made the model overfit.
"""

from typing import NamedTuple

import numpy as np

from v2v_llm_ros.fusion import tracker
from v2v_llm_ros.fusion.scene import Agent, Scene
from v2v_llm_ros.geometry.boxes import PEDESTRIAN, unit_vectors
from v2v_llm_ros.perception import presets

SECTORS = 12
OBJECT_WIDTH, SCENE_WIDTH = 42, SECTORS + 5
SCORE_COLUMNS = (1, 2, 15, 16)  # the two witnesses' latest and mean scores


class Tokens(NamedTuple):
    objects: np.ndarray  # (N, OBJECT_WIDTH)
    scenes: np.ndarray  # (agents, SCENE_WIDTH)


def _sight(scene: Scene, agent: Agent) -> np.ndarray:
    """(N, 5): place known, range, within its detector's range, has a map, free space seen past."""
    sight = np.zeros((len(scene.boxes), 5))
    if agent.sweep_pose is None:
        return sight
    features, turn = agent.source.features, agent.sweep_pose[:2, :2]
    then = scene.boxes[:, :2] - scene.velocities * (scene.stamp - features.stamp)
    local = (then - agent.sweep_pose[:2, 3]) @ turn
    covered = (np.abs(local) < (presets.X_LIMIT, presets.Y_LIMIT)).all(axis=1)
    sight[:, 0], sight[:, 1], sight[:, 2] = 1, np.minimum(np.hypot(*local.T) / 50, 2), covered
    if features.scene_map:
        boxes = scene.boxes[covered]
        spine = unit_vectors(boxes[:, 6]) @ turn * boxes[:, 3:4]
        probes = local[covered, None] + spine[:, None] * np.array([[-0.35], [0], [0.35]])
        # Near zero: something blocks the view just there. Above: seen through. Below: hidden.
        beyond = features.scene_map.seen_beyond(probes).mean(axis=1) + boxes[:, 3] / 3
        sight[:, 3], sight[covered, 4] = 1, np.tanh(beyond / 6)
    return sight


def _history(scene: Scene, agent: Agent) -> np.ndarray:
    """(tracks, 9): how well and how steadily the agent has seen each of its objects."""
    tracks = agent.tracks
    columns = [
        tracker.SCORE,
        tracker.MEAN_SCORE,
        tracker.BEST_SCORE,
        tracker.HIT_RATE,
        tracker.UNSEEN,
    ]
    apart = np.hypot(*(tracks[:, :2] - scene.boxes[agent.objects, :2]).T)
    late = np.full(len(tracks), scene.stamp - agent.source.features.stamp)
    age = np.tanh(tracks[:, tracker.AGE] / 1.2)
    return np.column_stack(
        [np.ones(len(tracks)), tracks[:, columns] * (2, 2, 2, 1, 2), age, np.tanh(apart), late]
    )


def _scene_token(scene: Scene, agent: Agent) -> np.ndarray:
    features, token = agent.source.features, np.zeros(SCENE_WIDTH)
    scores = features.detections.scores
    token[:4] = (
        np.tanh(len(scores) / 40),
        scores.sum() / max(len(scores), 1),
        scores.max(initial=0),
        scene.posed,
    )
    if features.scene_map:
        token[4] = 1
        token[5:] = np.sort(features.scene_map.free_range.reshape(SECTORS, -1).mean(axis=1)) / 40
    return token


def tokenise(scene: Scene) -> Tokens:
    """An object's token holds its two best witnesses, and the best-placed agent that missed it."""
    count, agents = len(scene.boxes), len(scene.agents)
    views = np.zeros(
        (count, agents + 2, 14), np.float32
    )  # two spare, for an object with fewer witnesses
    for index, agent in enumerate(scene.agents):
        views[:, index, 9:] = _sight(scene, agent)
        views[agent.objects, index, :9] = _history(scene, agent)
    rows, tracked = np.arange(count)[:, None], views[:, :, 0] > 0
    best = np.argsort(-(views[:, :, 0] + views[:, :, 1] + views[:, :, 2]), axis=1, kind="stable")[
        :, :2
    ]
    witnesses = views[rows, best] * tracked[rows, best, None]
    advantage = np.where(tracked, -9, views[:, :, 9:] @ (0.1, -0.5, 2, 0, 1))
    doubter = views[rows[:, 0], advantage.argmax(axis=1), 9:]
    walking = scene.classes == PEDESTRIAN
    own = [
        np.log1p(tracked.sum(axis=1)),
        np.full(count, np.log(min(agents, 6))),
        np.tanh(((views[:, :, 13] > 0.5) & ~tracked).sum(axis=1) / 2),
        np.tanh(scene.scores.sum(axis=1) / 2),
        walking,
        np.where(walking, 0, np.tanh(np.log(scene.boxes[:, 3] / 4.5))),
        np.tanh(np.hypot(*scene.velocities.T) / 5) * scene.posed,
        np.full(count, scene.posed),
        scene.connected,
    ]
    objects = np.column_stack([witnesses.reshape(count, 28), doubter, *own])
    scenes = np.array([_scene_token(scene, agent) for agent in scene.agents])
    return Tokens(objects.astype(np.float32), scenes.astype(np.float32))
