"""Scores for answers and plans, as counts that add up over clips."""

from collections.abc import Callable

import numpy as np

from v2v_llm_ros.fusion.pairing import pair_up
from v2v_llm_ros.fusion.scene import OWN_BOX
from v2v_llm_ros.geometry.boxes import iou

RIGHT_WITHIN = 4.0  # metres
PLAN_BOX = (4.0, 2.0, 1.5)  # the planner's size in the collision test


def hits(given: np.ndarray, truth: np.ndarray) -> tuple[int, int, int]:
    """Right, given and true locations. A misplaced yes costs both precision and recall."""
    right = 0
    if len(given) and len(truth):
        apart = np.linalg.norm(given[:, None] - truth, axis=-1)
        rows, columns = np.indices(apart.shape).reshape(2, -1)
        right = int((pair_up(len(given), rows, columns, apart.ravel(), RIGHT_WITHIN) >= 0).sum())
    return right, len(given), len(truth)


def precision_recall_f1(counts: np.ndarray) -> np.ndarray:
    """Percentages from (..., 3) sums of `hits`."""
    right, given, true = np.moveaxis(np.asarray(counts, float), -1, 0)
    return 100 * right[..., None] / np.stack([given, true, (given + true) / 2], axis=-1).clip(1e-9)


def l2_errors(plan: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """At 1, 2 and 3 s, each the mean over the waypoints up to then, as in the paper."""
    errors = np.linalg.norm(plan - truth, axis=1)
    return (np.cumsum(errors) / np.arange(1, len(errors) + 1))[1::2]


def collides(place: np.ndarray, yaw: float, boxes: np.ndarray) -> bool:
    """Whether the planner's footprint, turned along its plan, overlaps any box."""
    return bool(iou(np.array([[*place, 0, *PLAN_BOX, yaw]]), boxes).any())


def touched_by_car(place: np.ndarray, yaw: float, boxes: np.ndarray) -> np.ndarray:
    """Which boxes overlap the car that plans are made for."""
    return iou(np.array([[*place, *OWN_BOX[2:6], yaw]]), boxes)[0] > 0


def collides_as_published(place: np.ndarray, yaw: float, boxes: np.ndarray) -> bool:
    """The authors' test, which takes y for the vertical axis and never turns the planner."""
    swapped = boxes[:, [0, 2, 1, 3, 4, 5, 6]]
    aside = boxes[:, 1] - place[1]
    level = (aside > -PLAN_BOX[2]) & (aside < boxes[:, 5])
    return collides(np.array([place[0], 0]), 0.0, swapped[level])


def interval(per_clip: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """(3, ...): a statistic of the summed counts, and its 95% bootstrap interval over clips."""
    draws = np.random.default_rng(0).integers(len(per_clip), size=(1000, len(per_clip)))
    spread = np.percentile(statistic(per_clip[draws].sum(axis=1)), (2.5, 97.5), axis=0)
    value = statistic(per_clip.sum(axis=0))
    return np.concatenate([value[None], spread if len(per_clip) > 1 else spread * np.nan])
