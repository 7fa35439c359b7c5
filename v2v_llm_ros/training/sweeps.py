"""Labelled single sweeps for the detector, from the simulator or from clips."""

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from v2v_llm_ros.datasets.clips import Clip
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import Labels, depth_inside
from v2v_llm_ros.perception.presets import in_range
from v2v_llm_ros.perception.visibility import ground_shift
from v2v_llm_ros.simulation.recording import MIN_POINTS, observe
from v2v_llm_ros.simulation.scenarios import random_world


class Sweep(NamedTuple):
    points: np.ndarray  # (N, 4)
    labels: Labels  # those that the points show


SweepSource = Callable[[Random], list[Sweep]]


def simulated_sweeps(rng: Random) -> list[Sweep]:
    roadside = int(rng.random() < 0.4)
    frame, counts = observe(random_world(rng.getrandbits(62), 2.0, 6 - roadside, roadside))
    return [
        Sweep(view.points, frame.labels_for(view)[seen >= MIN_POINTS])
        for view, seen in zip(frame.views, counts, strict=True)
        if view.points is not None
    ]


def points_on(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """How many points each box holds, clear of the road."""
    tree = KDTree(points[:, :2], balanced_tree=False, compact_nodes=False)
    counts = np.zeros(len(boxes), int)
    for index, box in enumerate(boxes):
        near = points[tree.query_ball_point(box[:2], np.hypot(*box[3:5]) / 2)]
        level = np.abs(near[:, 2] - box[2] - 0.1) < box[5] / 2
        counts[index] = np.sum(level & (depth_inside(near, box[None])[:, 0] > -0.05))
    return counts


def recorded_sweeps(clips: Sequence[Clip], rng: Random) -> list[Sweep]:
    clip = rng.choices(clips, [len(clip.frames) for clip in clips])[0]
    frame = rng.choice(clip.frames)
    sweeps = []
    for view in frame.views:
        if view.points is not None:
            labels = frame.labels_for(view)
            seen = points_on(view.points, labels.boxes) >= MIN_POINTS
            sweeps.append(Sweep(view.points, labels[seen & (np.hypot(*labels.boxes.T[:2]) > 1.5)]))
    return sweeps


def random_motion(rng: Random) -> np.ndarray:
    """A turn, a mirroring and a scaling, as a 4x4 matrix."""
    turn = rng.choice((0.1, 0.1, 0.3, np.pi / 4, np.pi)) * rng.uniform(-1, 1)
    motion = poses.from_euler([0, 0, rng.gauss(0, 0.05), 0, 0, turn])
    return motion @ np.diag([*np.multiply((1, rng.choice((1, -1)), 1), rng.uniform(0.96, 1.04)), 1])


def transformed(sweep: Sweep, motion: np.ndarray) -> Sweep:
    """The sweep moved by `motion`, which may mirror and scale, and cropped to the range."""
    points = poses.move_cloud(motion, sweep.points)
    labels = sweep.labels.moved(motion)
    labels.boxes[:, 3:6] *= np.linalg.norm(motion[:3, 0])
    return Sweep(points.compress(in_range(points), axis=0), labels[in_range(labels.boxes)])


def augmented(sweep: Sweep, rng: Random) -> Sweep:
    motion = random_motion(rng)
    motion[2, 3] += ground_shift(sweep.points)
    points, labels = transformed(sweep, motion)
    if rng.random() < 0.1:  # a sensor that only looks ahead
        slope = np.tan(rng.uniform(0.6, 1.3))
        points = points[np.abs(points[:, 1]) < slope * points[:, 0]]
        labels = labels[np.abs(labels.boxes[:, 1]) < slope * labels.boxes[:, 0] + 1]
    return Sweep(points, labels)
