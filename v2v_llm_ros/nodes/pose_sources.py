"""Where a vehicle node gets the pose for a cloud. A missing pose is never taken as the identity."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rclpy.time import Time

from v2v_llm_ros.datasets.message_fields import pose_of, seconds
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.pose_buffer import PoseBuffer
from v2v_llm_ros.nodes.base import WorkingNode
from v2v_llm_ros.settings import VehicleSettings

Placed = tuple[np.ndarray, np.ndarray]  # the vehicle in the map, and the LiDAR on the vehicle


class PoseSource:
    """The fixed pose; the subclasses look theirs up."""

    def __init__(self, node: WorkingNode[VehicleSettings]) -> None:
        self.node, self.settings = node, node.settings
        self.mount = poses.from_euler(self.settings.mount or [0] * 6)

    def locate(self, header: Any) -> Placed | None:
        """None while there is no pose for that cloud."""
        return poses.from_euler(self.settings.fixed_pose), self.mount

    def lack(self, header: Any) -> str:
        """Why `locate` gave None."""
        raise NotImplementedError

    def restart(self) -> None:
        """The clock went back."""


class TopicPoses(PoseSource):
    def __init__(self, node: WorkingNode[VehicleSettings]) -> None:
        super().__init__(node)
        self.topic = self.settings.pose_topic or f"{self.settings.name}/odom"
        self._buffer = PoseBuffer()
        self._lock = threading.Lock()
        self._child = ""
        self._warned = False
        node.listen(
            Odometry if self.settings.pose_source == "odometry" else PoseStamped,
            self.topic,
            self._receive,
            100,
        )

    def _receive(self, message: Any) -> None:
        frame = message.header.frame_id.lstrip("/")
        try:
            if frame != self.settings.map_frame:
                raise InputError(
                    f"it is in {frame!r}, not in the map_frame {self.settings.map_frame!r}"
                )
            with self._lock:
                self._buffer.add(seconds(message.header.stamp), pose_of(message))
        except InputError as error:
            self.node.problem("bad pose", f"a pose on {self.topic} cannot be used: {error}")
            return
        self._child = getattr(message, "child_frame_id", "")
        self.node.counts["poses"] += 1
        self.node.wake()

    def locate(self, header: Any) -> Placed | None:
        with self._lock:
            pose = self._buffer.at(seconds(header.stamp))
        if (
            self._child
            and self._child != header.frame_id
            and not (self.settings.mount or self._warned)
        ):
            self._warned = True
            self.node.log.warning(
                "poses are of %r and clouds are in %r; set mount if the two differ",
                self._child,
                header.frame_id,
            )
        return None if pose is None else (pose, self.mount)

    def lack(self, header: Any) -> str:
        return (
            f"no pose on {self.node.resolve_topic_name(self.topic)} around the cloud's stamp, "
            f"{seconds(header.stamp):.2f} s"
        )


class TfPoses(PoseSource):
    def __init__(self, node: WorkingNode[VehicleSettings]) -> None:
        super().__init__(node)
        try:
            import tf2_ros
        except ImportError as error:
            raise InputError(
                "pose_source tf needs tf2_ros, which comes with a full ROS 2 install"
            ) from error
        self._buffer = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, node)

    def _frames(self, header: Any) -> list[str]:
        return [
            self.settings.map_frame,
            self.settings.base_frame or header.frame_id,
            header.frame_id,
        ]

    def locate(self, header: Any) -> Placed | None:
        (world, base, sensor), stamp = self._frames(header), Time.from_msg(header.stamp)
        links = [(world, base), (base, sensor)]
        if not all(self._buffer.can_transform(*link, stamp) for link in links):
            return None
        pose, mount = (pose_of(self._buffer.lookup_transform(*link, stamp)) for link in links)
        return pose, self.mount if self.settings.mount else mount

    def lack(self, header: Any) -> str:
        return (
            f"no TF through {' to '.join(map(repr, dict.fromkeys(self._frames(header))))} at the "
            "cloud's stamp"
        )

    def restart(self) -> None:
        self._buffer.clear()  # it would refuse the next pass as old; static transforms stay


SOURCES: dict[str, Callable[[WorkingNode[VehicleSettings]], PoseSource]] = {
    "fixed": PoseSource,
    "odometry": TopicPoses,
    "pose": TopicPoses,
    "tf": TfPoses,
}
