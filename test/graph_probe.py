"""A real node in the test's process, for talking to a graph."""

import time
from contextlib import contextmanager

from builders import at
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovariance
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import PointCloud2

from v2v_llm_ros.datasets.bag_writer import cloud_message, standard_types
from v2v_llm_ros.datasets.message_fields import CLOUD
from v2v_llm_ros.nodes import messages, runner
from v2v_llm_ros.nodes.clients import client_node

PATIENCE = 60


def cloud(stamp, points):
    return bytes(standard_types().serialize_cdr(cloud_message(stamp, "lidar", points), CLOUD))


class Sensor:
    """Publishes one standing vehicle's pose and cloud."""

    def __init__(self, node, name, points, x=0.0):
        self.points, self.pose = points, PoseWithCovariance(pose=messages.pose(at(x)))
        self.clouds = node.create_publisher(PointCloud2, f"/{name}/points", 2)
        self.poses = node.create_publisher(Odometry, f"/{name}/odom", 5)

    def send(self, stamp):
        self.poses.publish(Odometry(header=messages.header(stamp, "map"), pose=self.pose))
        self.clouds.publish(cloud(stamp, self.points))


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
