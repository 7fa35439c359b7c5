"""A sweep to the features that its agent sends."""

from dataclasses import replace

import numpy as np

from v2v_llm_ros.features.record import Features, Role
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.perception.detector import Detector
from v2v_llm_ros.perception.far_field import far_peaks
from v2v_llm_ros.perception.presets import SHUFFLE, on_own_body

ROOF = 1.2  # metres; a sensor mounted higher looks down on its own vehicle
# What is sent of a cloud. Fast DDS drops a best-effort message of over 512 KB.
SHARED_POINTS, SHARED_RANGE = 65_000, 120.0


def mounted(mount: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A cloud in the vehicle's frame, whose origin may be far behind the bonnet that it shows."""
    points = poses.move_cloud(mount, points)
    if mount[2, 3] < ROOF:
        return points
    return points.compress(~on_own_body(*(points[:, :2] - mount[:2, 3]).T), axis=0)


def shared_points(points: np.ndarray) -> np.ndarray:
    """The points worth sending. Those near the sensor are dense, so they are thinned most."""
    x, y, z = points[:, :3].T.copy()
    squared = x * x + y * y
    worth = squared / (np.arange(len(points), dtype=np.uint32) * np.uint32(SHUFFLE) + 1.0)
    worth[~(squared + z * z < SHARED_RANGE**2) | on_own_body(x, y)] = 0
    surplus = len(points) - SHARED_POINTS
    least = np.partition(worth, surplus)[surplus] if surplus > 0 else 0
    return points.compress(worth > least, axis=0)


def upright(pose: np.ndarray, points: np.ndarray, role: Role) -> tuple[np.ndarray, np.ndarray]:
    """A fixed sensor's pose and cloud, levelled. A vehicle's stay as they are."""
    if role != Role.ROADSIDE:
        return pose, points
    level = poses.levelled(pose)
    return level, poses.move_cloud(poses.between(pose, level), points)


def extract(
    detector: Detector,
    name: str,
    stamp: float,
    pose: np.ndarray,
    points: np.ndarray,
    role: Role = Role.PLANNER,
    message: str = "compact",
) -> tuple[Features, int]:
    """The features that `message` carries, and how many points went unused."""
    pose, points = upright(pose, points, role)
    seen = detector(points, with_maps=message == "paper")
    scene_map = replace(seen.scene_map, peaks=seen.scene_map.peaks + far_peaks(points))
    shared = shared_points(points) if message == "cloud" else None
    features = Features(
        name, stamp, pose, seen.detections, scene_map, seen.head_maps, role, points=shared
    )
    return features, seen.points_dropped
