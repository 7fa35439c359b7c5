"""Clouds and poses in; beacons and features out."""

import secrets
import time
from collections import deque
from dataclasses import replace

import numpy as np
from rclpy.serialization import serialize_message
from sensor_msgs.msg import PointCloud2

from v2v_llm_ros import devices
from v2v_llm_ros.datasets.bag_writer import cloud_message, standard_types
from v2v_llm_ros.datasets.clouds import CloudReader
from v2v_llm_ros.datasets.message_fields import CLOUD, seconds
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.features.extraction import extract, mounted
from v2v_llm_ros.features.record import Role
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.msg import SceneFeatures
from v2v_llm_ros.nodes import messages, topics
from v2v_llm_ros.nodes.base import SILENCE, WorkingNode
from v2v_llm_ros.nodes.fallback import Fallback
from v2v_llm_ros.nodes.membership import Member
from v2v_llm_ros.nodes.pose_sources import SOURCES, Placed
from v2v_llm_ros.perception.detector import NoPointsError, load_detector
from v2v_llm_ros.settings import VehicleSettings

VIEW_POINTS = 25_000
WARM_UP = np.random.default_rng(0).normal([0, 0, -1.8, 0.5], [30, 9, 0.3, 0.1], (60_000, 4))
POSE_PATIENCE = 1.0  # seconds that a cloud waits for its pose


class VehicleNode(WorkingNode[VehicleSettings]):
    def __init__(self) -> None:
        super().__init__("vehicle", VehicleSettings)
        settings = self.settings
        devices.use_threads(settings.threads)
        self.detector = load_detector(settings.detector_weights, settings.device)
        for _ in range(2):  # the first calls are slow, while buffers are laid out
            extract(self.detector, settings.name, 0, np.eye(4), WARM_UP.astype(np.float32))
        self.log.info("%s", self.detector.description)
        self.role, self.instance = Role[settings.role.upper()], secrets.randbits(32)
        self.reader = CloudReader(settings.intensity_max, self.log.warning)
        self.waiting: deque[tuple[float, PointCloud2]] = deque(maxlen=5)
        self.last_cloud, self.last_report = time.monotonic(), dict[str, str]()
        self.features_out = self.create_publisher(SceneFeatures, topics.FEATURES, 10)
        self.view_out = self.create_publisher(PointCloud2, topics.view_cloud(settings.name), 1)
        self.fallback = (
            Fallback(self) if self.role == Role.PLANNER and settings.fallback_after else None
        )
        self.member = Member(self, self.role)
        self.poses = SOURCES[settings.pose_source](self)
        self.points_topic = settings.points_topic or f"{settings.name}/points"
        self.listen(PointCloud2, self.points_topic, self._receive, 2)

    def _receive(self, cloud: PointCloud2) -> None:
        self.last_cloud = time.monotonic()
        self.counts["clouds"] += 1
        self.counts["dropped overtaken"] += len(self.waiting) == self.waiting.maxlen
        self.waiting.append((self.last_cloud, cloud))
        self.wake()

    def restart(self) -> None:
        self.poses.restart()
        if self.fallback:
            self.fallback.restart()

    def _newest_placed(self) -> tuple[PointCloud2, Placed] | None:
        """The newest cloud that has a pose wins; those before it are dropped."""
        for entry in reversed(self.waiting.copy()):
            if placed := self.poses.locate(entry[1].header):
                while self.waiting and self.waiting[0][0] <= entry[0]:
                    self.counts["dropped overtaken"] += self.waiting.popleft() is not entry
                return entry[1], placed
        while self.waiting and (
            len(self.waiting) == self.waiting.maxlen
            or time.monotonic() - self.waiting[0][0] > POSE_PATIENCE
        ):
            self.problem("no pose", self.poses.lack(self.waiting.popleft()[1].header))
        return None

    def work(self) -> float | None:
        if found := self._newest_placed():
            try:
                self._process(found[0], *found[1])
            except InputError as error:
                reason = "no data" if isinstance(error, NoPointsError) else "bad cloud"
                self.problem(
                    reason,
                    f"a cloud on {self.resolve_topic_name(self.points_topic)} was dropped: {error}",
                )
        due = self.fallback.step() if self.fallback else None
        return 0.01 if self.waiting else due

    def _process(self, cloud: PointCloud2, pose: np.ndarray, mount: np.ndarray) -> None:
        started, settings, stamp = time.monotonic(), self.settings, seconds(cloud.header.stamp)
        points = mounted(mount, self.reader.from_message(cloud))
        features, unused = extract(
            self.detector,
            settings.name,
            stamp,
            pose,
            points,
            self.role,
            settings.message,
        )
        features = replace(features, instance=self.instance)
        data = serialize_message(
            messages.from_features(features, settings.map_frame, settings.message)
        )
        sending, standing = self.member.standing()
        if sending:
            self.features_out.publish(data)
            self.counts.update({"features": 1, "feature bytes": len(data)})
        self.member.announce(features, len(data))
        self.counts["unused points"] += unused
        self.last_report = {
            "coalition": standing,
            "boxes": str(len(features.detections)),
            "processing ms": f"{1e3 * (time.monotonic() - started):.1f}",
            "age when sent s": f"{self.now() - stamp:.3f}",
        }
        if self.fallback:
            self.fallback.add(features)
        if self.view_out.get_subscription_count():
            shown = poses.move_cloud(pose, points[:: len(points) // VIEW_POINTS + 1 | 1])
            message = cloud_message(stamp, settings.map_frame, shown[:, :3])
            self.view_out.publish(bytes(standard_types().serialize_cdr(message, CLOUD)))

    def health(self) -> tuple[str | None, dict[str, str]]:
        silent = time.monotonic() - self.last_cloud
        topic = self.resolve_topic_name(self.points_topic)
        fault = None
        if silent > SILENCE:
            cause = "nothing publishes it"
            if self.count_publishers(topic):
                cause = (
                    "it has a publisher, which is paused or loses large best-effort clouds (see "
                    "config/large_clouds.xml)"
                )
            fault = f"no cloud on {topic} for {silent:.0f} s: {cause}"
        return fault, {"detector": self.detector.description, **self.last_report}


NODE = VehicleNode
