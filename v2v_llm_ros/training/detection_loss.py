"""Assigns boxes to anchors and scores the head's maps against them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import Labels
from v2v_llm_ros.perception.anchors import decode, encode, per_anchor

YAW_SLACK = np.radians(20)  # near a tie, both of a cell's anchors learn the box
OFFSET_WEIGHTS = (4.0, 4.0, 1.0, 1.0, 2.0, 2.0, 1.5)


class Targets(NamedTuple):
    anchors: Tensor  # (T,) into the batch's flattened anchors
    boxes: Tensor  # (T, 7)
    weight: Tensor  # (T,); each object's anchors sum to one


def assign(batch: list[Labels], anchors: np.ndarray) -> Targets:
    """An object is learned by the nearby anchors of its class that are closest to its yaw."""
    rows, columns, per_cell, _ = anchors.shape
    boxes = np.concatenate([labels.boxes for labels in batch])
    classes = np.concatenate([labels.classes for labels in batch])
    sample = np.repeat(np.arange(len(batch)), [len(labels) for labels in batch])
    first, cell = anchors[0, 0, 0, :2], anchors[1, 1, 0, :2] - anchors[0, 0, 0, :2]
    around = np.mgrid[-2:3, -2:3].reshape(2, -1).T
    cells = np.rint((boxes[:, None, :2] - first) / cell).astype(int) + around
    distance = np.linalg.norm(cells * cell + first - boxes[:, None, :2], axis=-1)
    near = distance < np.maximum(0.72 * cell[0], 0.55 * boxes[:, 3:5].min(axis=1))[:, None]
    near &= ((cells >= 0) & (cells < [columns, rows])).all(axis=-1)
    turn = np.abs(poses.wrap(boxes[:, 6:7] - anchors[0, 0, :, 6], np.pi))
    turn[classes[:, None] != anchors[0, 0, :, 7]] = np.inf
    suits = turn < turn.min(axis=1, keepdims=True) + YAW_SLACK
    box, place, anchor = np.nonzero(near[:, :, None] & suits[:, None])
    column, row = cells[box, place].T
    index = ((sample[box] * rows + row) * columns + column) * per_cell + anchor
    nearest_first = np.argsort(distance[box, place], kind="stable")
    index, winners = np.unique(index[nearest_first], return_index=True)
    box = box[nearest_first][winners]
    weight = 1 / np.bincount(box, minlength=1)[box]
    return Targets(
        torch.tensor(index), torch.tensor(boxes[box]).float(), torch.tensor(weight).float()
    )


def _rough_iou(found: Tensor, true: Tensor) -> Tensor:
    """Overlap as if the boxes were parallel, reduced by their difference in yaw."""
    dx, dy = (found[:, :2] - true[:, :2]).T
    cos, sin = true[:, 6].cos(), true[:, 6].sin()
    apart = torch.stack([dx * cos + dy * sin, dy * cos - dx * sin], dim=1).abs()
    a, b = found[:, 3:5], true[:, 3:5]
    shared = torch.minimum((a + b) / 2 - apart, torch.minimum(a, b)).clamp(min=0).prod(dim=1)
    slender = 1 - b.amin(dim=1) / b.amax(dim=1)
    twist = (found[:, 6] - true[:, 6]).sin().abs() * slender
    return shared / (a.prod(dim=1) + b.prod(dim=1) - shared) * (1 - twist)


def detection_losses(
    maps: tuple[Tensor, Tensor], targets: Targets, anchors: Tensor
) -> dict[str, Tensor]:
    """Quality focal loss, so that a score says how well its box fits; and L1 on the offsets."""
    logits, offsets = per_anchor(*maps)
    index, boxes, weight = (part.to(logits.device, non_blocking=True) for part in targets)
    chosen = anchors.view(-1, 8)[index % logits.shape[1]]
    logits, offsets = logits.flatten(), offsets.flatten(0, 1)[index]
    quality = torch.zeros_like(logits)
    quality[index] = 0.15 + 0.85 * _rough_iou(decode(offsets.detach(), chosen), boxes)
    entropy = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    error = functional.smooth_l1_loss(offsets, encode(boxes, chosen), reduction="none", beta=0.02)
    box_loss = sum(error[:, k] * scale for k, scale in enumerate(OFFSET_WEIGHTS)) * weight
    return {
        "score": 3 * (entropy * (logits.sigmoid() - quality) ** 2).sum() / max(len(index), 1),
        "box": box_loss.sum() / weight.sum().clamp(min=1),
    }
