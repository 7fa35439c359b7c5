"""A scene as the numbers that are projected into the language model.

Nothing here depends on who asks, so a scene is encoded once however many questions follow.
Absolute positions are left out: they made the model overfit.
"""

import math
from typing import NamedTuple

import numpy as np

from v2v_llm_ros.compiled import Indices, Stack, Table, Vector, compiled
from v2v_llm_ros.fusion import tracker
from v2v_llm_ros.fusion.scene import Agent, Scene
from v2v_llm_ros.geometry.boxes import PEDESTRIAN
from v2v_llm_ros.perception import presets

SECTORS = 12
OBJECT_WIDTH, SCENE_WIDTH = 42, SECTORS + 5
SCORE_COLUMNS = (1, 2, 15, 16)  # the two witnesses' latest and mean scores
# An agent's sight of an object: it has a pose; the range; whether its detector covers the object;
# it has a scene map; and how much free space it sees past the object.
PLACED, RANGE, COVERED, MAPPED, BEYOND, SIGHT = range(6)
SIGHT_WORTH = (0.1, -0.5, 2.0, 0.0, 1.0)  # of each, in choosing the best-placed agent
WITNESS = 9 + SIGHT  # columns: its track's record, then its sight
WITNESSES = 2 * WITNESS + SIGHT  # the column that counts them, after the doubter's sight
DOUBTERS = WITNESSES + 2


class Tokens(NamedTuple):
    objects: np.ndarray  # (N, OBJECT_WIDTH)
    scenes: np.ndarray  # (agents, SCENE_WIDTH)


@compiled
def _sight(boxes: Table, velocities: Table, pose: Table, late: float) -> tuple[Table, Stack]:
    """How an agent at `pose` was placed to see each object, `late` seconds ago.

    Also three points in its frame along each object that its detector covers.
    """
    sight, probes, count = np.zeros((len(boxes), SIGHT)), np.empty((len(boxes), 3, 2)), 0
    for index in range(len(boxes)):
        dx = boxes[index, 0] - velocities[index, 0] * late - pose[0, 3]
        dy = boxes[index, 1] - velocities[index, 1] * late - pose[1, 3]
        x, y = dx * pose[0, 0] + dy * pose[1, 0], dx * pose[0, 1] + dy * pose[1, 1]
        sight[index, PLACED], sight[index, RANGE] = 1, min(math.sqrt(x * x + y * y) / 50, 2)
        if abs(x) < presets.X_LIMIT and abs(y) < presets.Y_LIMIT:
            cos, sin = math.cos(boxes[index, 6]), math.sin(boxes[index, 6])
            for k in range(3):
                along = 0.35 * (k - 1) * boxes[index, 3]
                probes[count, k, 0] = x + along * (cos * pose[0, 0] + sin * pose[1, 0])
                probes[count, k, 1] = y + along * (cos * pose[0, 1] + sin * pose[1, 1])
            sight[index, COVERED], count = 1, count + 1
    return sight, probes[:count]


def _look(scene: Scene, agent: Agent, boxes: np.ndarray, velocities: np.ndarray) -> np.ndarray:
    if agent.sweep_pose is None:
        return np.zeros((len(boxes), SIGHT))
    features = agent.source.features
    sight, probes = _sight(boxes, velocities, agent.sweep_pose, scene.stamp - features.stamp)
    if features.scene_map:
        covered = np.flatnonzero(sight[:, COVERED])
        # Near zero: something blocks the view just there. Above: seen through. Below: hidden.
        beyond = features.scene_map.seen_beyond(probes) @ np.ones(3) + boxes[covered, 3]
        sight[:, MAPPED], sight[covered, BEYOND] = 1, np.tanh(beyond / 3 / 6)
    return sight


@compiled
def _testify(token: Vector, track: Vector, box: Vector, sight: Vector, late: float) -> None:
    """Puts an agent among an object's two witnesses, if it has seen it better than they have."""
    strength = 1 + 2 * (track[tracker.SCORE] + track[tracker.MEAN_SCORE])
    if strength > token[0] + token[1] + token[2]:
        for column in range(WITNESS):
            token[WITNESS + column] = token[column]
    elif strength > token[WITNESS] + token[WITNESS + 1] + token[WITNESS + 2]:
        token = token[WITNESS:]
    else:
        return
    token[0], token[1], token[2] = 1, 2 * track[tracker.SCORE], 2 * track[tracker.MEAN_SCORE]
    token[3], token[4] = 2 * track[tracker.BEST_SCORE], track[tracker.HIT_RATE]
    token[5], token[6] = 2 * track[tracker.UNSEEN], math.tanh(track[tracker.AGE] / 1.2)
    token[7], token[8] = math.tanh(math.hypot(track[0] - box[0], track[1] - box[1])), late
    for column in range(SIGHT):
        token[WITNESS - SIGHT + column] = sight[column]


@compiled
def _hear(
    tokens: Table, boxes: Table, tracks: Table, rows: Indices, sight: Table, late: float
) -> None:
    """Adds one agent's evidence. `rows` holds its track of each object, or -1."""
    for index in range(len(tokens)):
        if rows[index] >= 0:
            tokens[index, WITNESSES] += 1
            _testify(tokens[index], tracks[rows[index]], boxes[index], sight[index], late)
            continue
        tokens[index, DOUBTERS] += sight[index, BEYOND] > 0.5
        advantage = 0.0
        for column in range(SIGHT):
            ahead = sight[index, column] - tokens[index, 2 * WITNESS + column]
            advantage += SIGHT_WORTH[column] * ahead
        if advantage > 0:
            for column in range(SIGHT):
                tokens[index, 2 * WITNESS + column] = sight[index, column]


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


def tokenise(scene: Scene, wanted: np.ndarray | slice = slice(None)) -> Tokens:
    """An object's token holds its two best witnesses, and the best-placed agent that missed it."""
    boxes, velocities = scene.boxes[wanted], scene.velocities[wanted]
    tokens = np.zeros((len(boxes), OBJECT_WIDTH))
    for agent in scene.agents:
        rows, late = np.full(len(scene.boxes), -1), scene.stamp - agent.source.features.stamp
        rows[agent.objects] = np.arange(len(agent.objects))
        sight = _look(scene, agent, boxes, velocities)
        _hear(tokens, boxes, agent.tracks, rows[wanted], sight, late)
    walking = scene.classes[wanted] == PEDESTRIAN
    own = (
        np.log1p(tokens[:, WITNESSES]),
        np.log(min(len(scene.agents), 6)),
        np.tanh(tokens[:, DOUBTERS] / 2),
        np.tanh(scene.scores[wanted].sum(axis=1) / 2),
        walking,
        np.tanh(np.log(boxes[:, 3] / 4.5)) * ~walking,
        np.tanh(np.hypot(*velocities.T) / 5) * scene.posed,
        scene.posed,
        scene.connected[wanted],
    )
    for column, values in enumerate(own, WITNESSES):
        tokens[:, column] = values
    scenes = np.array([_scene_token(scene, agent) for agent in scene.agents])
    return Tokens(tokens.astype(np.float32), scenes.astype(np.float32))
