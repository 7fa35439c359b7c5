"""What every node shares: parameters from typed settings, diagnostics, and a worker thread."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, Generic

from annotated_types import Ge, Gt, Le
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from pydantic.fields import FieldInfo
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from v2v_llm_ros.nodes import topics
from v2v_llm_ros.settings import ModelT, validated

SILENCE = 5.0  # seconds without input before a diagnostic says so
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def best_effort(depth: int) -> QoSProfile:
    """For the radio, where a reliable reader would stall and then deliver a backlog."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def _descriptor(field: FieldInfo) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=field.description, read_only=True)
    lows = [
        bound.ge if isinstance(bound, Ge) else bound.gt
        for bound in field.metadata
        if isinstance(bound, Ge | Gt)
    ]
    highs = [bound.le for bound in field.metadata if isinstance(bound, Le)]
    if lows and highs:
        low, high = (field.annotation(bound) for bound in (lows[0], highs[0]))  # type: ignore[misc]
        if field.annotation is int:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor


class _ToRosLog(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


class BaseNode(Node, Generic[ModelT]):
    def __init__(self, name: str, settings_type: type[ModelT]) -> None:
        super().__init__(name)
        given = {
            key: p.value
            for key, p in self._parameter_overrides.items()
            if not key.startswith(_ROS_OWN)
        }
        self.settings = validated(settings_type, given, "parameters")
        for key, field in settings_type.model_fields.items():
            value, descriptor = getattr(self.settings, key), _descriptor(field)
            descriptor.dynamic_typing = value == ()
            self.declare_parameter(
                key,
                list(value) or None if isinstance(value, tuple) else value,
                descriptor,
                ignore_override=True,
            )
        self.log = logging.getLogger("v2v_llm_ros")
        self.log.addHandler(_ToRosLog(self))
        self.log.setLevel(logging.INFO)
        self.log.propagate = False
        self.log.info(
            "settings that differ from the defaults: %s",
            self.settings.model_dump(exclude_defaults=True),
        )
        self.spinner = SingleThreadedExecutor()
        self.spinner.add_node(self)

    def now(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """By the wall, so that it runs while a bag is paused."""
        self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def listen(self, kind: Any, topic: str, callback: Callable[[Any], None], depth: int) -> None:
        """Reliably, which loses no large cloud, unless the publisher is best-effort."""

        def relax(_: Any) -> None:
            if reliable in list(self.subscriptions):
                self.log.info(
                    "%s has a best-effort publisher; listening the same way", reliable.topic_name
                )
                self.destroy_subscription(reliable)
                self.create_subscription(kind, topic, callback, best_effort(depth))

        events = SubscriptionEventCallbacks(incompatible_qos=relax)
        reliable = self.create_subscription(kind, topic, callback, depth, event_callbacks=events)

    def run(self) -> None:
        while True:
            self.spinner.spin_once(0.2)  # Python sees a signal only between waits

    def close(self) -> None:
        """Called once, on the way out."""


class WorkingNode(BaseNode[ModelT]):
    """Callbacks only store their input and call `wake`. The model runs in `work`, on its own
    thread.
    """

    def __init__(self, name: str, settings_type: type[ModelT]) -> None:
        super().__init__(name, settings_type)
        self.counts = Counter[str]()
        self._counted_before = Counter[str]()
        self._problems: dict[str, tuple[float, str]] = {}
        self._pending, self._closing = threading.Event(), False
        self._failure: Exception | None = None
        self._last_time = 0.0
        self._worker = threading.Thread(target=self._keep_working, daemon=True)
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)
        self.every(1.0, self._publish_diagnostics)

    def wake(self) -> None:
        self._pending.set()

    def work(self) -> float | None:
        """Returns the seconds after which to be called again without a `wake`."""
        raise NotImplementedError

    def restart(self) -> None:
        """The clock went back, as when a bag loops."""
        raise NotImplementedError

    def health(self) -> tuple[str | None, dict[str, str]]:
        """What is wrong, if anything; and values to report."""
        raise NotImplementedError

    def problem(self, reason: str, message: str) -> None:
        """Counts a dropped input, and logs its cause now and then."""
        self.counts[f"dropped {reason}"] += 1
        if time.monotonic() - self._problems.get(reason, (-SILENCE, ""))[0] >= SILENCE:
            self._problems[reason] = time.monotonic(), message
            self.log.warning("%s", message)

    def _keep_working(self) -> None:
        try:
            timeout = None
            while not self._closing:
                self._pending.wait(timeout)
                self._pending.clear()
                before, self._last_time = self._last_time, self.now()
                if self._last_time < before - 0.01:
                    self.restart()
                timeout = self.work()
        except Exception as error:
            self._failure = error

    def _publish_diagnostics(self) -> None:
        if self._failure:
            raise self._failure  # a node that cannot work must not look alive
        fault, values = self.health()
        counts = self.counts.copy()
        for key, count in sorted(counts.items()):
            values |= {key: str(count), f"{key} per second": str(count - self._counted_before[key])}
        self._counted_before = counts
        recent = [
            text
            for at, text in list(self._problems.values())
            if time.monotonic() - at < SILENCE + 1
        ]
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR
            if fault
            else DiagnosticStatus.WARN
            if recent
            else DiagnosticStatus.OK,
            name=f"v2v_llm_ros: {self.get_fully_qualified_name()}",
            message="; ".join(filter(None, (fault, *recent))) or "ok",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)

    def run(self) -> None:
        self._worker.start()
        self.log.info("ready")
        super().run()

    def close(self) -> None:
        self._closing = True
        self.wake()
        self._worker.join(1.0)
