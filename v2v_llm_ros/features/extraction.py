"""A sweep to the features that its agent sends."""

import numpy as np

from v2v_llm_ros.features.record import Features, Role
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.perception.detector import Detector
from v2v_llm_ros.perception.presets import on_own_body

ROOF = 1.2  # metres; a sensor mounted higher looks down on its own vehicle


def mounted(mount: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A cloud in the vehicle's frame, whose origin may be far behind the bonnet that it shows."""
    points = poses.move_cloud(mount, points)
    if mount[2, 3] < ROOF:
        return points
    return points.compress(~on_own_body(*(points[:, :2] - mount[:2, 3]).T), axis=0)


def extract(
    detector: Detector,
    name: str,
    stamp: float,
    pose: np.ndarray,
    points: np.ndarray,
    role: Role = Role.PLANNER,
    with_maps: bool = False,
) -> tuple[Features, int]:
    """The features, and how many points went unused. A fixed sensor's cloud is levelled first."""
    if role == Role.ROADSIDE:
        level = poses.levelled(pose)
        pose, points = level, poses.move_cloud(poses.inverse(level) @ pose, points)
    seen = detector(points, with_maps)
    return Features(
        name, stamp, pose, seen.detections, seen.scene_map, seen.head_maps, role
    ), seen.points_dropped
