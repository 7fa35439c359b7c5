"""Short-lived nodes that look at a running graph."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.nodes import topics
from v2v_llm_ros.srv import Ask


@contextmanager
def client_node(name: str) -> Iterator[Node]:
    rclpy.init(args=[], signal_handler_options=rclpy.SignalHandlerOptions.NO)
    node = Node(
        f"v2v_llm_{name}_{os.getpid()}", start_parameter_services=False, enable_rosout=False
    )
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown()


def reply_fields(reply: Any) -> dict[str, Any]:
    """The same keys as `v2v-llm answer` prints."""
    return {
        "status": reply.status,
        "text": reply.answer,
        "points": [[round(p.x, 3), round(p.y, 3)] for p in reply.points],
        "seen_by": [list(sighting.vehicles) for sighting in reply.seen_by],
        "confidences": [round(sighting.confidence, 3) for sighting in reply.seen_by],
        "clear": reply.clear,
        "safety": reply.safety or None,
        "data_age": {source.name: round(source.age, 3) for source in reply.sources},
    }


class Asker:
    def __init__(self, node: Node, service: str, timeout: float) -> None:
        self.node, self.timeout = node, timeout
        self.client = node.create_client(Ask, service)
        if not self.client.wait_for_service(timeout):
            domain = os.environ.get("ROS_DOMAIN_ID", "0")
            raise InputError(
                f"nothing serves {service} in ROS domain {domain}; `v2v-llm doctor` may say why"
            )

    def __call__(self, asker: str, question: str) -> dict[str, Any]:
        call = self.client.call_async(Ask.Request(asker=asker, question=question))
        rclpy.spin_until_future_complete(self.node, call, timeout_sec=self.timeout)
        if not call.done():
            raise InputError(f"no reply came within {self.timeout:g} s")
        return reply_fields(call.result())


def gather_diagnostics(node: Node, seconds: float) -> list[DiagnosticStatus]:
    """The latest status of each of this package's nodes."""
    latest: dict[str, DiagnosticStatus] = {}

    def hear(array: DiagnosticArray) -> None:
        latest.update({s.name: s for s in array.status if s.name.startswith("v2v_llm_ros")})

    node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, hear, 100)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        rclpy.spin_once(node, timeout_sec=0.1)
    return [latest[name] for name in sorted(latest)]
