"""Each node as its own process, with the test playing the rest of the fleet."""

import json
import signal
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest
from builders import COMMAND, ROOT, at, car, seen
from geometry_msgs.msg import Point, PointStamped, PoseStamped, PoseWithCovariance
from graph_probe import Sensor, cloud, probing
from nav_msgs.msg import Odometry, Path
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from v2v_llm_ros.msg import PlanStatus, Route, SceneFeatures
from v2v_llm_ros.srv import Ask, Ground, NotableObjects, Plan
from visualization_msgs.msg import MarkerArray

from v2v_llm_ros.datasets.message_fields import pose_of, seconds
from v2v_llm_ros.nodes import messages, runner
from v2v_llm_ros.nodes.base import best_effort
from v2v_llm_ros.nodes.graph import NodeSpec, llm_spec, vehicle_spec
from v2v_llm_ros.settings import LlmSettings, VehicleSettings


def send_features(probe):
    """Two standing vehicles at 10 Hz; only cav1 sees the car behind the truck."""
    publisher = probe.node.create_publisher(SceneFeatures, "/v2v/features", 10)

    def send():
        for features in (
            seen("ego", time.time(), at(100), car(112, 0, length=9)),
            seen("cav1", time.time(), at(150, 20), car(124, 0)),
        ):
            publisher.publish(messages.from_features(features, "map"))

    return publisher, probe.node.create_timer(0.1, send)


def test_the_llm_node_serves_everything_and_survives_bad_senders():
    with probing(llm_spec(LlmSettings(threads=1))) as probe:
        statuses = probe.collect(PlanStatus, "/ego/plan_status")
        markers = probe.collect(MarkerArray, "/v2v/markers")
        publisher, timer = send_features(probe)
        probe.until(lambda: sum(status.result.status == "ok" for status in statuses) > 5)

        good = messages.from_features(seen("cav2", time.time(), at(), car(5, 5)), "map")
        for change in (
            {"payload": good.payload[:-1]},
            {"encoding": "compact/9"},
            {"sender": "not a name"},
            {"pose": messages.pose(at(np.inf))},
        ):
            fields = {name: getattr(good, name) for name in good.get_fields_and_field_types()}
            publisher.publish(SceneFeatures(**fields | change))
        publisher.publish(
            messages.from_features(seen("cav1", time.time(), at(), instance=9), "map")
        )
        probe.until(
            lambda: (
                probe.status("llm").get("dropped malformed") == "4"
                and probe.status("llm").get("dropped duplicate_name")
            )
        )

        asked = probe.call(
            Ask, "/v2v/ask", asker="ego", question="What is behind the object at [12, 0]?"
        )
        grounded = probe.call(
            Ground,
            "/v2v/ground",
            asker="ego",
            relation=Ground.Request.BEHIND_DIRECTION,
            direction="Front",
        ).result
        for reply in (asked, grounded):
            assert reply.points[0].x == pytest.approx(24) and reply.seen_by[0].vehicles == ["cav1"]
            assert {source.name for source in reply.sources} == {
                "ego",
                "cav1",
            } and 0 <= reply.data_age < 1.05
        notable = probe.call(
            NotableObjects, "/v2v/notable_objects", asker="ego", path=[Point(x=20.0)]
        ).result
        assert [round(point.x) for point in notable.points] == [12, 24]
        plan = probe.call(Plan, "/v2v/plan", asker="ego", command="stop")
        assert len(plan.result.points) == 6 and plan.trajectory.poses[
            -1
        ].pose.position.x == pytest.approx(100)
        assert probe.call(Plan, "/v2v/plan", asker="ego", command="fly").result.status == "invalid"

        route = Route(
            header=messages.header(0, "map"),
            points=[Point(x=140.0, y=20.0), Point(x=300.0, y=20.0)],
            speed=8.0,
        )
        routes = probe.node.create_publisher(Route, "/cav1/route", 1)
        paths = probe.collect(Path, "/cav1/trajectory")
        probe.until(
            lambda: routes.publish(route) or (paths and paths[-1].poses[-1].pose.position.x > 152)
        )

        clicks = probe.node.create_publisher(PointStamped, "/clicked_point", 1)
        probe.until(clicks.get_subscription_count)
        clicks.publish(PointStamped(header=messages.header(0, "map"), point=Point(x=124.0)))
        probe.until(
            lambda: (
                markers
                and any(
                    "location [24.0, 0.0]" in m.text and "cav1" in m.text
                    for m in markers[-1].markers
                )
            )
        )

        described = probe.call(
            DescribeParameters, "/llm/describe_parameters", names=["max_age"]
        ).descriptors[0]
        assert "stale" in described.description and described.floating_point_range[0].to_value == 10

        with subprocess.Popen(
            [*COMMAND, "ask", "--json"],
            cwd=ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as asking:
            asking.stdin.write("anything at (24, 0)\n\nis it raining?\n")
            asking.stdin.close()
            probe.until(lambda: asking.poll() is not None)
            assert [json.loads(line)["status"] for line in asking.stdout] == ["ok", "declined"]

        client = probe.node.create_client(Ask, "/v2v/ask", qos_profile=QoSProfile(depth=200))
        probe.until(client.service_is_ready)
        calls = [
            client.call_async(
                Ask.Request(asker=("ego", "cav1")[k % 2], question="anything at [24, 0]?")
            )
            for k in range(180)
        ]
        probe.until(lambda: all(call.done() for call in calls))
        for k, reply in enumerate(call.result() for call in calls):
            assert reply.status == "busy" or len(reply.points) == 1 - k % 2

        timer.cancel()
        probe.until(lambda: statuses[-1].result.status == "stale")
        assert (
            probe.call(Ask, "/v2v/ask", asker="ego", question="anything at [24, 0]?").status
            == "stale"
        )


@pytest.mark.parametrize("reliable", [True, False])
def test_the_vehicle_node_takes_either_publisher_and_reports_what_it_drops(demo_frames, reliable):
    settings = VehicleSettings(
        threads=1,
        mount=(2, 0, 0, 0, 0, 0),
        points_topic="/velodyne_points",
        pose_source="odometry" if reliable else "pose",
    )
    points = demo_frames[20].views[0].points[::3]
    with probing(vehicle_spec(settings)) as probe:
        features = probe.collect(SceneFeatures, "/v2v/features")
        clouds = probe.node.create_publisher(
            PointCloud2, "/velodyne_points", 5 if reliable else best_effort(5)
        )
        placed = probe.node.create_publisher(
            Odometry if reliable else PoseStamped, "/ego/odom", 10 if reliable else best_effort(10)
        )
        probe.until(
            lambda: (
                clouds.get_subscription_count()
                and placed.get_subscription_count()
                and probe.node.count_publishers("/v2v/features")
            )
        )
        probe.pause(0.5)

        def send(stamp, data, with_poses=True):
            clouds.publish(data)
            for offset, x in ((-0.05, 10), (0.15, 14)) if with_poses else ():
                head, pose = messages.header(stamp + offset, "map"), messages.pose(at(x))
                placed.publish(
                    Odometry(header=head, pose=PoseWithCovariance(pose=pose))
                    if reliable
                    else PoseStamped(header=head, pose=pose)
                )

        send(50, cloud(50, points), with_poses=False)
        probe.until(lambda: "no pose on /ego/odom" in probe.status("ego_vehicle")["message"])
        send(60, cloud(60, points[:0]))
        probe.until(lambda: probe.status("ego_vehicle").get("dropped no data"))
        assert not features
        send(70, cloud(70, points))
        message = probe.until(lambda: features)[0]
        assert seconds(message.header.stamp) == 70 and pose_of(message)[0, 3] == pytest.approx(11)
        boxes = messages.to_features(message, "map").detections.boxes
        assert np.abs(boxes[:, 0] - 26).min() < 1.5, (
            "the truck is 24 m ahead of a LiDAR mounted 2 m forward"
        )
        if reliable:
            # Clouds pile up while the node is held still. It then skips to the newest.
            backlog, process = range(71, 91), probe.processes["ego_vehicle"]
            process.send_signal(signal.SIGSTOP)
            for stamp in backlog:
                send(stamp, cloud(stamp, points[::200]))
            process.send_signal(signal.SIGCONT)
            probe.until(lambda: seconds(features[-1].header.stamp) == backlog[-1])
            stamps = [seconds(each.header.stamp) for each in features]
            assert stamps == sorted(set(stamps)) and len(stamps) < len(backlog) / 2
            probe.until(
                lambda: "no cloud on /velodyne_points" in probe.status("ego_vehicle")["message"]
            )


def test_a_vehicle_plans_for_itself_when_the_llm_node_dies_and_rejoins_a_decentralised_one(
    demo_frames,
):
    central = llm_spec(LlmSettings(threads=1, answerer="geometry"))
    with probing(vehicle_spec(VehicleSettings(threads=1)), central) as probe:
        statuses = probe.collect(PlanStatus, "/ego/plan_status")
        sensor = Sensor(probe.node, "ego", demo_frames[0].views[0].points[::4])

        def planned(local):
            return len(statuses) > 3 and all(
                s.local == local and s.result.status == "ok" for s in statuses[-3:]
            )

        probe.node.create_timer(0.1, lambda: sensor.send(time.time()))
        probe.until(lambda: planned(local=False))
        probe.processes["llm"].terminate()
        probe.until(lambda: planned(local=True))
        with runner.running([llm_spec(LlmSettings(threads=1, answerer="geometry", serve="ego"))]):
            probe.until(lambda: planned(local=False))
            assert probe.call(Ask, "/ego/ask", question="anything at [0, 0]?").status == "ok"


def test_a_misspelt_parameter_stops_the_node(capfd):
    with runner.running([NodeSpec("vehicle_node", "v", {"mont": [0.0] * 6})]) as processes:
        assert processes["v"].wait(60) == 2
    assert "`mont` is not a known key" in capfd.readouterr().err


def test_in_a_namespace_a_paused_clock_does_not_age_the_data_and_a_rewind_clears_it():
    spec = llm_spec(LlmSettings(threads=1, answerer="geometry"), sim_time=True)
    with probing(replace(spec, namespace="/fleet")) as probe:
        clock = probe.node.create_publisher(Clock, "/clock", 1)
        features = probe.node.create_publisher(SceneFeatures, "/fleet/v2v/features", 1)

        def ask():
            return probe.call(Ask, "/fleet/v2v/ask", asker="ego", question="anything at [20, 0]?")

        def at_time(now, send=False):
            clock.publish(Clock(clock=messages.header(now, "").stamp))
            if send:
                features.publish(messages.from_features(seen("ego", now, at(), car(20, 0)), "map"))
            return ask().status

        probe.until(lambda: at_time(50, send=True) == "ok")
        probe.pause(1.5)
        assert (ask().data_age, len(ask().points)) == (0, 1)
        probe.until(lambda: at_time(52) == "stale")
        probe.until(lambda: at_time(47) == "unknown_vehicle")
