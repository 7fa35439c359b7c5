"""Reads stamps and poses from ROS messages, whether rclpy or rosbags deserialized them."""

from typing import Any

import numpy as np

from v2v_llm_ros.geometry import poses

CLOUD = "sensor_msgs/msg/PointCloud2"
ODOMETRY = "nav_msgs/msg/Odometry"
POSE = "geometry_msgs/msg/PoseStamped"
TF = "tf2_msgs/msg/TFMessage"
MARKERS = "visualization_msgs/msg/MarkerArray"
FEATURES = "v2v_llm_ros/msg/SceneFeatures"


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def split_stamp(stamp: float) -> dict[str, int]:
    """The fields of a Time or a Duration, to the microsecond that a float holds."""
    whole, micro = divmod(round(stamp * 1e6), 10**6)
    return {"sec": whole, "nanosec": micro * 1000}


def _matrix(position: Any, turn: Any) -> np.ndarray:
    return poses.from_quaternion(
        [position.x, position.y, position.z, turn.x, turn.y, turn.z, turn.w]
    )


def pose_of(message: Any) -> np.ndarray:
    """From anything that is or holds a Pose or a Transform."""
    while hasattr(message, "pose"):
        message = message.pose
    if hasattr(message, "transform"):
        return _matrix(message.transform.translation, message.transform.rotation)
    return _matrix(message.position, message.orientation)
