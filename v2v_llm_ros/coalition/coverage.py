"""Beacons as vectors over the ground ahead of one planner, so that diversity is coverage."""

from collections.abc import Sequence

import numpy as np

from v2v_llm_ros.coalition.beacon import Beacon
from v2v_llm_ros.planning.curve import Curve

CELL, HALF_WIDTH = 3.0, 18.0  # metres
NEAR_PATH = 9.0  # metres from it at which a cell counts half
SIGHT = 45.0  # metres at which a detector's view does
SAME_OBJECT = 2.0  # metres
SPACE_WORTH = 0.02  # of a cell in view, beside an object in it
FLOOR = 0.3  # objects that any helper may yet turn out to see
KNOWN = 20.0  # the weight of the planner's own view, which every vector shares


def embeddings(own: Beacon, path: Curve, pose: np.ndarray, helpers: Sequence[Beacon]) -> np.ndarray:
    """The planner's vector, then each helper's: the same, with what that helper would add to it.

    `path` is in the frame `pose`.
    """
    length = path.spacing * (len(path.points) - 1)
    along, aside = np.mgrid[0:length:CELL, -HALF_WIDTH : HALF_WIDTH + 1 : CELL].reshape(2, -1)
    cells = path.place(along, aside) @ pose[:2, :2].T + pose[:2, 3]
    weight = 1 / (1 + (aside / NEAR_PATH) ** 6) / (1 + (along / (0.8 * length)) ** 6)

    def in_view(agent: Beacon) -> np.ndarray:
        distance = np.hypot(*(cells - agent.place).T)
        return (1 + agent.free_beyond(cells) / CELL).clip(0, 1) / (1 + (distance / SIGHT) ** 4)

    own_view, known = in_view(own), np.vstack([own.objects(), own.place])
    vectors = np.zeros((1 + len(helpers), 1 + 2 * len(cells)))
    vectors[:, 0] = KNOWN
    for vector, helper in zip(vectors[1:], helpers, strict=True):
        objects = helper.objects()
        new = objects[np.linalg.norm(objects[:, None] - known, axis=-1).min(axis=1) > SAME_OBJECT]
        nearness = (1 - np.linalg.norm(new[:, None] - cells, axis=-1) / CELL).clip(0)
        nearness /= np.linalg.norm(nearness, axis=1, keepdims=True).clip(0.3)
        space = (in_view(helper) - own_view).clip(0) * SPACE_WORTH**0.5
        vector[1:] = (np.stack([space, nearness.sum(axis=0)]) * weight**0.5).ravel()
    return np.hstack([vectors, np.eye(len(vectors))[:, 1:] * FLOOR**0.5])
