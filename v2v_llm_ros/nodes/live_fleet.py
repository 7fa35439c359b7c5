"""Drives a closed-loop episode through real nodes: clouds out over DDS, and trajectories back."""

import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import rclpy
from nav_msgs.msg import Odometry, Path
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2

from v2v_llm_ros import msg
from v2v_llm_ros.datasets import message_fields as fields
from v2v_llm_ros.datasets.bag_writer import cloud_message, odometry_message, standard_types
from v2v_llm_ros.datasets.clips import START
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.evaluation.closed_loop import DRIVER, Episode, world_of
from v2v_llm_ros.evaluation.episodes import drive, role_of
from v2v_llm_ros.nodes import messages, runner, topics
from v2v_llm_ros.nodes.clients import client_node
from v2v_llm_ros.nodes.demo_graph import private_domain
from v2v_llm_ros.nodes.graph import llm_spec, vehicle_spec
from v2v_llm_ros.planning.safety import Safety
from v2v_llm_ros.process import allow_large_clouds
from v2v_llm_ros.reasoning.routes import Route
from v2v_llm_ros.settings import AnswererSettings, LlmSettings, VehicleSettings
from v2v_llm_ros.simulation.controller import Trajectory
from v2v_llm_ros.simulation.recording import observe
from v2v_llm_ros.simulation.world import World

PATIENCE = 120.0  # seconds for the nodes to start, and for each step
RESEND = 2.0  # seconds after which a sweep with no result is sent again


class _Fleet:
    """The world waits for each plan, so a slow machine changes nothing."""

    def __init__(self, node: Node, names: list[str], processes: dict[str, Any]) -> None:
        self.node, self.processes = node, processes
        self.clock = node.create_publisher(Clock, topics.CLOCK, 1)
        self.clouds = {n: node.create_publisher(PointCloud2, f"{n}/points", 2) for n in names}
        self.poses = {n: node.create_publisher(Odometry, f"{n}/odom", 5) for n in names}
        self.route = node.create_publisher(msg.Route, topics.route("ego"), 1)
        self.latest: dict[Any, Any] = {}
        for kind, topic in (
            (Path, topics.trajectory("ego")),
            (msg.PlanStatus, topics.plan_status("ego")),
        ):
            node.create_subscription(
                kind, topic, lambda new: self.latest.update({type(new): new}), 5
            )
        inputs = [*self.clouds.values(), *self.poses.values()]
        self._wait(
            lambda: (
                all(each.get_subscription_count() for each in inputs)
                and node.count_subscribers(topics.FEATURES) > 0
            ),
            lambda: None,
        )

    def _wait(self, done: Callable[[], bool], send: Callable[[], None]) -> None:
        started, sent = time.monotonic(), -np.inf
        while not done():
            stopped = any(process.poll() is not None for process in self.processes.values())
            if stopped or time.monotonic() > started + PATIENCE:
                raise InputError("the graph gave no plan; any node's message is above")
            if time.monotonic() > sent + RESEND:
                send()
                sent = time.monotonic()
            rclpy.spin_once(self.node, timeout_sec=0.05)

    def _has(self, kind: Any, stamp: float) -> bool:
        return kind in self.latest and fields.seconds(self.latest[kind].header.stamp) > stamp - 0.01

    def __call__(self, world: World, route: Route) -> tuple[Trajectory | None, bool]:
        frame, types = observe(world)[0], standard_types()
        head = messages.header(frame.stamp, "map")

        def send() -> None:
            self.clock.publish(Clock(clock=head.stamp))
            points = [messages.point(place) for place in route.points]
            self.route.publish(msg.Route(header=head, points=points, speed=float(route.speed)))
            for view in reversed(frame.views):
                assert view.pose is not None and view.points is not None
                placed = odometry_message(frame.stamp, "map", "lidar", view.pose)
                cloud = cloud_message(frame.stamp, "lidar", view.points)
                self.poses[view.name].publish(bytes(types.serialize_cdr(placed, fields.ODOMETRY)))
                self.clouds[view.name].publish(bytes(types.serialize_cdr(cloud, fields.CLOUD)))

        if not world.traffic.steps:  # the LLM node makes the ego's topics when it first hears of it
            self._wait(lambda: self.route.get_subscription_count() > 0, send)
            return None, False
        self._wait(lambda: self._has(msg.PlanStatus, frame.stamp), send)
        result = self.latest[msg.PlanStatus].result
        if result.status != "ok":
            return None, False
        self._wait(lambda: self._has(Path, frame.stamp), lambda: None)
        poses = self.latest[Path].poses
        times = np.array([fields.seconds(pose.header.stamp) - START for pose in poses])
        places = messages.places(pose.pose.position for pose in poses)
        return Trajectory(times, places), result.safety in (Safety.REPAIRED, Safety.STOP)


def run_episode(model: AnswererSettings, weights: str, seed: int, number: int) -> Episode:
    os.environ.update(private_domain())
    allow_large_clouds()
    world, shared = world_of(seed, number), model.model_dump(include={"device", "threads"})
    specs = [llm_spec(LlmSettings(**model.model_dump(), gather_time=1.0), True)]
    for agent in world.agents:
        given = {"name": agent.name, "role": role_of(agent).name, "detector_weights": weights}
        specs.append(
            vehicle_spec(
                VehicleSettings.model_validate(given | shared | {"fallback_after": 0}), True
            )
        )
    with runner.running(specs) as processes, client_node("world") as node:
        outcome = drive(world, _Fleet(node, [agent.name for agent in world.agents], processes))
    name = "cooperative" if model.safety_check else "cooperative_unchecked"
    return {DRIVER: drive(world_of(seed, number), None), name: outcome}
