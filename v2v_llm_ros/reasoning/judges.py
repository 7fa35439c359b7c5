"""What judges a scene, and the plain geometry that the language model must beat."""

from typing import Protocol

import numpy as np

from v2v_llm_ros.fusion.scene import Scene


class Judge(Protocol):
    thresholds: tuple[float, ...]  # for each region shape

    def assess(self, scene: Scene) -> np.ndarray:
        """(N, 1 + ·): each object's probability of being real, then whatever `match` needs."""

    def match(self, states: np.ndarray, shapes: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """The probability that each object, if real, is in its region."""


class GeometryJudge:
    """An object is as likely as its scores say, and in a region or not."""

    thresholds: tuple[float, ...] = (0.375, 0.35, 0.4)  # the best on V2V4Real's training split

    def assess(self, scene: Scene) -> np.ndarray:
        scores = (scene.scores + 2 * scene.mean_scores) / 3
        return 1 - np.prod(1 - scores, axis=1, keepdims=True)

    def match(self, states: np.ndarray, shapes: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return (margins.min(axis=1) > 0).astype(float)
