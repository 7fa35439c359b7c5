"""Rigid transforms as 4x4 float64 matrices."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from v2v_llm_ros.errors import InputError


def _matrix(position: np.ndarray, rotation: Rotation) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3] = rotation.as_matrix()
    pose[:3, 3] = position
    return pose


def from_quaternion(values: ArrayLike) -> np.ndarray:
    """The pose given as x, y, z, qx, qy, qz, qw."""
    values = np.asarray(values, float)
    if not np.isfinite(values).all() or abs(np.linalg.norm(values[3:]) - 1) > 0.1:
        raise InputError(f"pose {values.tolist()} needs finite numbers and a unit quaternion")
    return _matrix(values[:3], Rotation.from_quat(values[3:]))


def to_quaternion(pose: np.ndarray) -> np.ndarray:
    """x, y, z, qx, qy, qz, qw."""
    return np.concatenate([pose[:3, 3], Rotation.from_matrix(pose[:3, :3]).as_quat()])


def from_euler(values: ArrayLike) -> np.ndarray:
    """The pose given as x, y, z, roll, pitch, yaw about fixed axes, as in URDF."""
    values = np.asarray(values, float)
    return _matrix(values[:3], Rotation.from_euler("xyz", values[3:]))


def from_heading(x: float, y: float, z: float, yaw: float) -> np.ndarray:
    """A level pose."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, z], [0, 0, 0, 1]])


def inverse(pose: np.ndarray) -> np.ndarray:
    return np.linalg.inv(pose)


def between(source: np.ndarray | None, target: np.ndarray | None) -> np.ndarray:
    """From one agent's frame to another's. Agents with no pose share a frame."""
    if source is None or target is None or source is target:
        return np.eye(4)
    return inverse(target) @ source


def heading(pose: np.ndarray) -> float:
    return math.atan2(pose[1, 0], pose[0, 0])


def levelled(pose: np.ndarray) -> np.ndarray:
    """The same place and heading, without roll or pitch."""
    return from_heading(pose[0, 3], pose[1, 3], pose[2, 3], heading(pose))


def interpolate(start: np.ndarray, end: np.ndarray, fraction: float) -> np.ndarray:
    first, second = Rotation.from_matrix(start[:3, :3]), Rotation.from_matrix(end[:3, :3])
    turn = Rotation.from_rotvec((first.inv() * second).as_rotvec() * fraction)
    return _matrix(start[:3, 3] + fraction * (end[:3, 3] - start[:3, 3]), first * turn)


def move_points(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Applies `pose` to (..., 3) points, or to (..., 2) points at z = 0, giving (..., 3)."""
    return points @ pose[:3, : points.shape[-1]].T + pose[:3, 3]


def move_cloud(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(N, 4) points moved by `pose`, with their intensity."""
    if np.array_equal(pose, np.eye(4)):
        return points
    mix = np.eye(4, dtype=np.float32)
    mix[:3, :3] = pose[:3, :3].T
    return points @ mix + np.append(pose[:3, 3], 0).astype(np.float32)


def wrap(angle: ArrayLike, period: float = 2 * np.pi) -> np.ndarray:
    """The equivalent angle within half a period of zero."""
    return (np.asarray(angle) + period / 2) % period - period / 2
