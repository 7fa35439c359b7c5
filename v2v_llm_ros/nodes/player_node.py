"""Plays a bag into the graph with /clock, and records what comes out."""

import heapq
import math
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from nav_msgs.msg import Path as PathMessage
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from v2v_llm_ros.datasets import message_fields as fields
from v2v_llm_ros.datasets.bag_agents import TransformTree
from v2v_llm_ros.datasets.bag_reader import Bag, Record, all_types
from v2v_llm_ros.datasets.bag_writer import new_bag, odometry_message
from v2v_llm_ros.datasets.clips import FRAME_PERIOD
from v2v_llm_ros.datasets.message_fields import seconds, split_stamp
from v2v_llm_ros.msg import Beacon, Coalition, PlanStatus, SceneFeatures
from v2v_llm_ros.nodes import topics
from v2v_llm_ros.nodes.base import BaseNode
from v2v_llm_ros.nodes.graph import find_cast
from v2v_llm_ros.settings import PlayerSettings
from v2v_llm_ros.srv import Ask
from v2v_llm_ros.view.animation import render

TYPES = {
    fields.CLOUD: PointCloud2,
    fields.ODOMETRY: Odometry,
    fields.POSE: PoseStamped,
    fields.FEATURES: SceneFeatures,
    fields.MARKERS: MarkerArray,
    "nav_msgs/msg/Path": PathMessage,
    "v2v_llm_ros/msg/PlanStatus": PlanStatus,
    "v2v_llm_ros/msg/Coalition": Coalition,
}
CLOCK_PERIOD = 0.025
STEP_PATIENCE = 10.0  # seconds to wait for a frame's results, in lock step
POSE_LEAD = 0.6  # seconds of poses played before the first cloud, and ahead of each in lock step
MAX_CATCH_UP = 0.5  # seconds; a clock that raced further would age the plans on their way
MAX_LAG = 0.2  # between a stamp and its recording, before they count as two clocks


class PlayerNode(BaseNode[Any]):
    settings: PlayerSettings

    def __init__(self, settings_type: type[PlayerSettings] = PlayerSettings) -> None:
        super().__init__("player", settings_type)
        self.stack = ExitStack()
        self.bag = self.stack.enter_context(Bag(Path(self.settings.bag).expanduser()))
        self.tree = TransformTree(self.bag)
        self.cast = find_cast(self.bag, self.tree, self.settings)
        self.agents = {agent.points_topic: agent for agent in self.cast.agents}
        self.sweep_topics = [*self.agents] or [self.cast.features_topic or ""]
        self.pose_topics = [
            a.pose_topic for a in self.cast.agents if a.pose_source in ("odometry", "pose")
        ]
        first = self.bag.first(self.sweep_topics[0])
        lag = seconds(first.message().header.stamp) - first.time
        self.skew = (
            lag if abs(lag) > MAX_LAG else 0.0
        )  # added to a recording time to give the clock
        self.clock_out = self.create_publisher(Clock, topics.CLOCK, 1)
        self.outputs = {
            topic: self._publisher(topic) for topic in (*self.sweep_topics, *self.pose_topics)
        }
        for agent in self.cast.agents:
            if agent.pose_source == "tf":
                self.outputs[agent.name] = self.create_publisher(
                    Odometry, f"{agent.name}/odom", 100
                )
        self.asking = self.create_client(Ask, topics.service("ask"))
        self.clock, self.played, self.ticked = 0.0, 0.0, 0.0
        self.finished: dict[str, float] = {}  # the stamp of each agent's last fully handled sweep
        self.plans = dict.fromkeys(self.cast.names, 0)
        self.create_subscription(SceneFeatures, topics.FEATURES, self.on_features, 100)
        self.create_subscription(Beacon, topics.BEACONS, self._on_beacon, 100)
        for name in self.cast.names:
            self.create_subscription(
                PlanStatus, topics.plan_status(name), partial(self.on_status, name), 10
            )
        self.writer: Any = None

    def _publisher(self, topic: str) -> Any:
        kind = self.bag.topics[topic]
        name = topics.FEATURES if kind == fields.FEATURES else topic
        return self.create_publisher(TYPES[kind], name, 2 if kind == fields.CLOUD else 200)

    def on_features(self, message: SceneFeatures) -> None:
        if message.role != SceneFeatures.PLANNER:
            self.finished[message.sender] = seconds(message.header.stamp)

    def _on_beacon(self, message: Beacon) -> None:
        """A helper outside every coalition sends nothing else."""
        if message.role != SceneFeatures.PLANNER:
            self.finished[message.sender] = seconds(message.stamp)

    def on_status(self, name: str, status: PlanStatus) -> None:
        if not status.local:
            self.finished[name] = seconds(status.header.stamp)
            self.plans[name] += status.result.status == "ok"

    def on_sweep(self, name: str, stamp: float) -> None:
        """Called just before each sweep is published."""

    def _start_recording(self, path: Path) -> None:
        self.writer = self.stack.enter_context(new_bag(path, types=all_types()))
        wanted = {
            topics.FEATURES: fields.FEATURES,
            topics.MARKERS: fields.MARKERS,
            topics.COALITIONS: "v2v_llm_ros/msg/Coalition",
        }
        for name in self.cast.names:
            wanted |= {
                topics.trajectory(name): "nav_msgs/msg/Path",
                topics.plan_status(name): "v2v_llm_ros/msg/PlanStatus",
            }
            if self.settings.video:
                wanted[topics.view_cloud(name)] = fields.CLOUD
        for topic, kind in wanted.items():
            self.create_subscription(
                TYPES[kind], topic, partial(self._record, "/" + topic, kind), 20, raw=True
            )

    def _record(self, topic: str, kind: str, data: bytes) -> None:
        if self.writer and self.clock:
            self.writer.write_raw(topic, kind, self.clock + self.played, data)

    def wait(self, done: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not done() and (left := deadline - time.monotonic()) > 0:
            self.spinner.spin_once(min(left, 0.05))
        return done()

    def _set_clock(self, now: float) -> None:
        self.clock, self.ticked = now, time.monotonic()
        self.clock_out.publish(Clock(clock=Time(**split_stamp(now))))

    def _ready(self) -> bool:
        heard = all(publisher.get_subscription_count() for publisher in self.outputs.values())
        return (
            heard
            and self.asking.service_is_ready()
            and self.clock_out.get_subscription_count() > len(self.agents)
        )

    def _records(self, start: float) -> Iterator[tuple[float, Record]]:
        """With the time to send each. In lock step poses go early, so that a cloud never waits."""
        lead = POSE_LEAD if self.settings.lock_step else 0.0
        with Bag(self.bag.path) as again:
            poses = ((r.time - lead, r) for r in again.read(self.pose_topics, start - POSE_LEAD))
            yield from heapq.merge(
                poses,
                ((r.time, r) for r in self.bag.read(self.sweep_topics, start)),
                key=lambda pair: pair[0],
            )

    def _send_sweep(self, record: Record) -> tuple[str, float]:
        message, agent = record.message(), self.agents.get(record.topic)
        name, stamp = agent.name if agent else message.sender, seconds(message.header.stamp)
        if agent and agent.pose_source == "tf":
            pose = self.tree.lookup(agent.map_frame, agent.base_frame, stamp)
            if pose is None:
                self.log.warning(
                    "the bag has no TF from %r to %r at %.2f s",
                    agent.map_frame,
                    agent.base_frame,
                    stamp,
                )
                return name, -math.inf
            odometry = odometry_message(stamp, agent.map_frame, agent.base_frame, pose)
            self.outputs[name].publish(bytes(all_types().serialize_cdr(odometry, fields.ODOMETRY)))
        self.on_sweep(name, stamp)
        self.outputs[record.topic].publish(record.data)
        return name, stamp

    def _settle(self, sent: dict[str, float], patience: float) -> None:
        """Waits until each of these sweeps has been through the whole graph."""
        if not self.wait(
            lambda: all(
                self.finished.get(name, -math.inf) > stamp - 1e-3 for name, stamp in sent.items()
            ),
            patience,
        ):
            self.log.warning("no result for the frame at %.2f s; going on", self.clock)
        sent.clear()

    def _play_once(self, start: float, stop: float) -> None:
        settings, sent = self.settings, dict[str, float]()
        self.finished.clear()
        self._set_clock(start + self.skew)
        self.wait(lambda: False, 0.05)  # lets every node see that the clock went back
        began = time.monotonic()
        for due, record in self._records(start - 1e-6):
            if due >= stop:
                break
            behind = time.monotonic() - began - max(due - start, 0) / settings.rate
            if behind > MAX_CATCH_UP and not settings.lock_step:
                self.log.warning("playback fell %.1f s behind; going on from here", behind)
                began += behind
            while (left := began + (due - start) / settings.rate - time.monotonic()) > 0:
                if not settings.lock_step and time.monotonic() - self.ticked > CLOCK_PERIOD:
                    self._set_clock(due - left * settings.rate + self.skew)
                self.spinner.spin_once(min(left, CLOCK_PERIOD))
            if record.topic in self.pose_topics:
                self.outputs[record.topic].publish(record.data)
                continue
            if settings.lock_step and due + self.skew > self.clock + 0.02:
                self._settle(sent, STEP_PATIENCE)
            if due + self.skew > self.clock:  # each tick wakes every node
                self._set_clock(due + self.skew)
            sent.update([self._send_sweep(record)])
            self.spinner.spin_once(0)
        self._settle(sent, STEP_PATIENCE if settings.lock_step else 2.0)

    def play(self) -> None:
        settings, start = self.settings, self.bag.start + self.settings.offset
        while not self.wait(self._ready, 20):
            self.log.info("waiting for the nodes to start")
        self.wait(lambda: False, 0.5)  # the nodes may still be finding each other
        self.log.info("playing %s: %s", settings.bag, ", ".join(self.cast.names))
        while True:
            left = settings.duration - self.played if settings.duration else math.inf
            self._play_once(start, start + left - 1e-3)
            length = self.bag.end - start + FRAME_PERIOD
            if not settings.loop or length >= left - 1e-3:
                break
            self.played += length
        self.wait(lambda: False, 0.2)

    def summarise(self) -> None:
        print(
            "Plans published:",
            ", ".join(f"{name} {count}" for name, count in self.plans.items()),
            flush=True,
        )

    def run(self) -> None:
        settings = self.settings
        with tempfile.TemporaryDirectory() as scratch:
            recording = Path(settings.record or f"{scratch}/view")
            try:
                if settings.record or settings.video:
                    self._start_recording(recording)
                self.play()
            finally:  # what was recorded before a Ctrl-C is kept
                self.writer = None
                self.stack.close()
            self.summarise()
            if settings.video:
                render(recording, Path(settings.video))
                self.log.info("saved %s", settings.video)


NODE = PlayerNode
