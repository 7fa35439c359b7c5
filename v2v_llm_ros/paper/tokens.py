"""The paper's 270 tokens a vehicle: 220 patches of the head maps, and 50 boxes."""

from collections.abc import Sequence

import numpy as np

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.features.record import Features
from v2v_llm_ros.geometry import poses

WIDTH, OBJECTS = 1024, 50
MAP_SHAPE, PATCH = (16, 50, 88), (5, 4)


def scene_tokens(maps: np.ndarray) -> np.ndarray:
    """Row-major patches, flattened as channel, row, column, and padded with zeros in front."""
    channels, rows, columns = maps.shape
    patches = maps.reshape(channels, rows // PATCH[0], PATCH[0], columns // PATCH[1], PATCH[1])
    flat = patches.transpose(1, 3, 0, 2, 4).reshape(-1, channels * PATCH[0] * PATCH[1])
    return np.pad(flat, ((0, 0), (WIDTH - flat.shape[1], 0)))


def object_tokens(features: Features, ego: Features) -> np.ndarray:
    """h, w, l, x, z, y, yaw and score in the ego's frame, best first; zeros follow."""
    found = features.detections.moved(poses.between(features.pose, ego.pose))
    rows = found[np.argsort(-found.scores, kind="stable")[:OBJECTS]].rows()[
        :, [5, 4, 3, 0, 2, 1, 6, 7]
    ]
    return np.pad(rows, ((0, OBJECTS - len(rows)), (0, WIDTH - rows.shape[1])))


def tokenise(frames: Sequence[Sequence[Features]]) -> np.ndarray:
    """(270 x agents x frames, WIDTH). The present frame comes first, and in each frame the ego."""
    parts = []
    for agents in frames:
        for features in agents:
            if features.head_maps is None or features.head_maps.shape != MAP_SHAPE:
                raise InputError(
                    f"the paper's model needs {features.sender}'s head maps: set its "
                    "`message` to paper"
                )
            parts += [scene_tokens(features.head_maps), object_tokens(features, agents[0])]
    return np.concatenate(parts, dtype=np.float32)
