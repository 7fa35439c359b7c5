"""A real node in the test's process, for talking to a graph."""

import time
from contextlib import contextmanager

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor

from v2v_llm_ros.nodes import runner
from v2v_llm_ros.nodes.clients import client_node

PATIENCE = 60


class Probe:
    def __init__(self, node, processes):
        self.node, self.processes, self.chores = node, processes, []
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(node)
        self.diagnostics = self.collect(DiagnosticArray, "/diagnostics")

    def collect(self, kind, topic):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, 100)
        return heard

    def until(self, done):
        deadline = time.monotonic() + PATIENCE
        while not (result := done()):
            assert time.monotonic() < deadline, "the graph never got there"
            self.executor.spin_once(0.02)
        return result

    def pause(self, seconds):
        deadline = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > deadline)

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        pending = client.call_async(kind.Request(**fields))
        self.until(pending.done)
        return pending.result()

    def status(self, name):
        """A node's latest diagnostic message and values."""
        for status in (
            s for array in reversed(self.diagnostics) for s in array.status if s.name.endswith(name)
        ):
            return {"message": status.message, **{pair.key: pair.value for pair in status.values}}
        return {"message": ""}


@contextmanager
def probing(*specs):
    with runner.running(specs) as processes, client_node("test") as node:
        yield Probe(node, processes)
