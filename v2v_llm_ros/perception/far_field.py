"""Vehicles beyond the pillar grid, from the few points that reach them.

Points are grouped into clusters, and a small network scores each one. The results join the scene
map as peaks, whichever detector made the boxes.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from scipy.special import expit
from torch import Tensor, nn

from v2v_llm_ros import weight_files
from v2v_llm_ros.geometry.boxes import VEHICLE, Detections, along_and_across, unit_vectors
from v2v_llm_ros.perception import presets
from v2v_llm_ros.perception.visibility import ground_shift

KIND = "far_field"
REACH = np.array([102.0, 51.0, 12.0])  # what the compact message can place; z is generous
GRID = np.array([presets.X_LIMIT, presets.Y_LIMIT])
OVERLAP = 3.0  # metres inside the grid from which points count, so that no cluster is cut short
CELL, BLOCK = 1.0, 4  # metres; and cells a side of the blocks that describe the surroundings
LONGEST = 14.0  # metres; a longer cluster is a wall or a hedge
CAR = (4.5, 1.9, 1.6)
SUREST = 0.55  # a certain cluster's score: on the detector's scale, and never trusted outright
INPUTS = 13


class Clusters(NamedTuple):
    inputs: np.ndarray  # (N, INPUTS)
    centres: np.ndarray  # (N, 3), in the sweep's frame
    bearings: np.ndarray  # (N,)


def _far_points(points: np.ndarray) -> np.ndarray:
    x, y = GRID - OVERLAP
    far = points.compress((np.abs(points[:, 0]) > x) | (np.abs(points[:, 1]) > y), axis=0)
    return far[(np.abs(far) < (*REACH, np.inf)).all(axis=1)].astype(float)


def _surroundings(cells: np.ndarray, z: np.ndarray, centres: np.ndarray) -> list[np.ndarray]:
    """Around each centre: the share of blocks that hold points, the highest and the lowest z."""
    shape, blocks = (2 * REACH[:2] / CELL // BLOCK).astype(int) + 1, tuple(cells.T // BLOCK)
    top, bottom = np.full(shape, -REACH[2]), np.full(shape, REACH[2])
    np.maximum.at(top, blocks, z)
    np.minimum.at(bottom, blocks, z)
    maps = (
        ndimage.uniform_filter((top > -REACH[2]).astype(float), 5),
        ndimage.maximum_filter(top, 3),
        ndimage.minimum_filter(bottom, 11),
    )
    return [each[tuple(_cells(centres).T // BLOCK)] for each in maps]


def _cells(points: np.ndarray) -> np.ndarray:
    return ((points[:, :2] + REACH[:2]) / CELL).astype(int)


def find_clusters(points: np.ndarray) -> Clusters:
    """The groups of (N, 4) points, outside the grid, that are small enough to be a vehicle."""
    far = _far_points(points)
    if not len(far):
        return Clusters(np.empty((0, INPUTS), np.float32), np.empty((0, 3)), np.empty(0))
    cells, occupied = _cells(far), np.zeros((2 * REACH[:2] / CELL).astype(int) + 1, bool)
    occupied[tuple(cells.T)] = True
    owners = ndimage.label(occupied, np.ones((3, 3)))[0][tuple(cells.T)] - 1
    order, counts = np.argsort(owners, kind="stable"), np.bincount(owners)
    starts = counts.cumsum() - counts
    means = np.add.reduceat(far[order], starts) / counts[:, None]
    bearings, ranges = np.arctan2(means[:, 1], means[:, 0]), np.hypot(means[:, 0], means[:, 1])
    along, across = along_and_across(far[:, :2], bearings[owners])
    z = far[:, 2] + ground_shift(points)
    measures = np.column_stack([along, across, z, far[:, :2]])[order]
    low, high = np.minimum.reduceat(measures, starts), np.maximum.reduceat(measures, starts)
    crowding, highest, lowest = _surroundings(cells, z, means)
    roughness = np.bincount(owners, np.abs(along - ranges[owners])) / counts
    top, sizes = high[:, 2], high - low
    heights = np.column_stack([highest - top, top - lowest]).clip(0)
    inputs = np.column_stack(
        [
            np.log1p(np.column_stack([counts, sizes, 5 * roughness, heights])),
            top,
            ranges,
            crowding,
            np.sqrt(means[:, 3].clip(0, 1)),
        ]
    )
    kept = (np.abs(means[:, :2]) > GRID - 1).any(axis=1) & (sizes.max(axis=1) < LONGEST)
    kept &= counts > 1
    return Clusters(inputs[kept].astype(np.float32), means[kept, :3], bearings[kept])


class FarNetwork(nn.Sequential):
    """A cluster to a logit, its centre's depth behind the points, log length, and cos 2·yaw."""

    def __init__(self) -> None:
        super().__init__(
            nn.BatchNorm1d(INPUTS),
            *(nn.Linear(INPUTS, 64), nn.GELU(), nn.Linear(64, 64), nn.GELU(), nn.Linear(64, 4)),
        )

    def save(self, path: Path) -> None:
        weight_files.save(path, KIND, self.state_dict(), {})


@cache
def _shipped() -> FarNetwork:
    path, network = weight_files.locate(KIND, None), FarNetwork()
    with weight_files.loading(path, KIND):
        network.load_state_dict(weight_files.read(path, KIND)[0])
    return network.eval().requires_grad_(False)


def far_peaks(points: np.ndarray) -> Detections:
    """So few points give only a rough box, which lies along the sweep's x or across it."""
    clusters = find_clusters(points)
    outputs: Tensor = _shipped()(torch.from_numpy(clusters.inputs))
    logits, depths, log_lengths, alignments = outputs.numpy().T
    boxes = np.column_stack([clusters.centres, np.tile((*CAR, 0), (len(logits), 1))])
    boxes[:, :2] += depths[:, None] * unit_vectors(clusters.bearings)
    boxes[:, 3] *= np.exp(log_lengths.clip(-0.5, 1.2))
    boxes[:, 6] = np.where(alignments < 0, np.pi / 2, 0)
    found = Detections(boxes, SUREST * expit(logits), np.full(len(logits), VEHICLE))
    return found[(found.scores > presets.PEAK_SCORE) & ~presets.in_range(boxes)]
