"""Anchors, and boxes to and from the head's regression."""

import numpy as np
import torch
from torch import Tensor, nn

from v2v_llm_ros.geometry.boxes import suppress
from v2v_llm_ros.perception import presets
from v2v_llm_ros.perception.presets import Preset


def make_anchors(preset: Preset) -> Tensor:
    """(H, W, A, 8): box and class."""
    rows, columns = preset.map_shape
    x_end, y_end = presets.X_LIMIT - presets.ANCHOR_INSET, presets.Y_LIMIT - presets.ANCHOR_INSET
    anchors = torch.empty(rows, columns, len(preset.anchors), 8)
    anchors[..., 0] = torch.linspace(-x_end, x_end, columns)[:, None]
    anchors[..., 1] = torch.linspace(-y_end, y_end, rows)[:, None, None]
    anchors[..., 2:] = torch.tensor(preset.anchors)
    return anchors


def per_anchor(logits: Tensor, regression: Tensor) -> tuple[Tensor, Tensor]:
    """Head maps to (B, HWA) logits and (B, HWA, 7) offsets, in the order of `make_anchors`."""
    offsets = regression.permute(0, 2, 3, 1).reshape(len(regression), -1, 7)
    return logits.permute(0, 2, 3, 1).flatten(1).float(), offsets.float()


def _centre_scale(anchors: Tensor) -> Tensor:
    diagonal = anchors[:, 3:5].norm(dim=1)
    return torch.stack([diagonal, diagonal, anchors[:, 5]], dim=1)


def encode(boxes: Tensor, anchors: Tensor) -> Tensor:
    """Offsets in the official order: x, y, z, height, width, length, yaw."""
    centre = (boxes[:, :3] - anchors[:, :3]) / _centre_scale(anchors)
    size = (boxes[:, 3:6] / anchors[:, 3:6]).log().flip(1)
    yaw = (boxes[:, 6:7] - anchors[:, 6:7] + torch.pi / 2) % torch.pi - torch.pi / 2
    return torch.cat([centre, size, yaw], dim=1)


def decode(offsets: Tensor, anchors: Tensor) -> Tensor:
    centre = offsets[:, :3] * _centre_scale(anchors) + anchors[:, :3]
    size = offsets[:, 3:6].flip(1).clamp(max=presets.MAX_LOG_SIZE).exp() * anchors[:, 3:6]
    return torch.cat([centre, size, offsets[:, 6:] + anchors[:, 6:7]], dim=1)


def _best_rivals(logits: Tensor, anchors: Tensor, index: Tensor) -> Tensor:
    """The highest of the (H, W, A) logits of each anchor's class, in the nine cells around it."""
    around = (
        nn.functional.pad(logits, (0, 0, 1, 1, 1, 1), value=-torch.inf)
        .unfold(0, 3, 1)
        .unfold(1, 3, 1)
    )
    cell, anchor, kinds = index // logits.shape[2], index % logits.shape[2], anchors[0, 0, :, 7]
    rivals = around[cell // logits.shape[1], cell % logits.shape[1]].amax(dim=(2, 3))
    return rivals.masked_fill(kinds[anchor, None] != kinds, -torch.inf).amax(dim=1)


def best_boxes(logits: Tensor, regression: Tensor, anchors: Tensor, preset: Preset) -> np.ndarray:
    """One sweep's head maps to (N, 9) rows of box, score and class, best first, after NMS."""
    flat, offsets = (tensor[0] for tensor in per_anchor(logits, regression))
    index = (flat.sigmoid() > presets.PEAK_SCORE).nonzero()[:, 0]
    if preset.peaks_only:
        index = index[flat[index] >= _best_rivals(flat.view(anchors.shape[:3]), anchors, index)]
    index = index[flat[index].argsort(descending=True, stable=True)[: presets.MAX_CANDIDATES]]
    chosen = anchors.view(-1, 8)[index]
    rows = torch.column_stack([decode(offsets[index], chosen), flat[index].sigmoid(), chosen[:, 7]])
    candidates = rows.cpu().double().numpy()
    return candidates[suppress(candidates[:, :7], presets.NMS_IOU)]
