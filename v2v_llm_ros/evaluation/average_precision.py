"""Average precision by rotated bird's-eye IoU, with greedy matching and all-point interpolation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from v2v_llm_ros.geometry.boxes import Detections, iou


class Matches(NamedTuple):
    """One frame's detections, best first, without those that count neither way."""

    scores: np.ndarray
    correct: np.ndarray
    positives: int


def match(
    found: Detections, truth: np.ndarray, threshold: float, ignored: np.ndarray | None = None
) -> Matches:
    """A match to an `ignored` true box is neither right nor wrong."""
    ignored = np.zeros(len(truth), bool) if ignored is None else ignored
    found = found[np.argsort(-found.scores, kind="stable")]
    overlaps, free = iou(found.boxes, truth), ~ignored
    correct = np.zeros(len(found), bool)
    for index, row in enumerate(overlaps):
        if (row * free).max(initial=0) >= threshold:
            correct[index], free[(row * free).argmax()] = True, False
    counted = correct | ~(overlaps[:, ignored] >= threshold).any(axis=1)
    return Matches(found.scores[counted], correct[counted], int((~ignored).sum()))


def average_precision(frames: Sequence[Matches], per_frame_ranking: bool = False) -> float:
    """Ranks across all frames. V2V4Real's own evaluator ranks only within each frame."""
    positives = sum(frame.positives for frame in frames)
    if not positives:
        return float("nan")
    correct = np.concatenate([frame.correct for frame in frames])
    if not per_frame_ranking:
        correct = correct[np.argsort(-np.concatenate([f.scores for f in frames]), kind="stable")]
    precision = np.cumsum(correct) / np.arange(1, len(correct) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][correct].sum() / positives)
