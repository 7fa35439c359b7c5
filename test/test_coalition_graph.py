"""Coalitions and advice, with each node as its own process."""

import time
from fnmatch import fnmatch
from xml.etree import ElementTree

from builders import ROOT
from graph_probe import Sensor, probing
from v2v_llm_ros.msg import Beacon, Coalition, SceneFeatures
from v2v_llm_ros.srv import Advise
from visualization_msgs.msg import MarkerArray

from v2v_llm_ros.nodes.graph import llm_spec, vehicle_spec
from v2v_llm_ros.settings import LlmSettings, VehicleSettings

HELPERS = {"cav1", "cav2", "cav3"}


def allowed(enclave, kind, verb, node):
    """The policy's patterns, with the shipped vehicle's name in place of the node's."""
    policy = ElementTree.parse(ROOT / "config" / "sros2_policy.xml")
    found = policy.findall(f".//enclave[@path='/{enclave}']//{kind}[@{verb}='ALLOW']/*")
    return [
        each.text.replace("~", f"/{node}").replace("car1", node.split("_")[0]) for each in found
    ]


def assert_the_policy_covers(node, name, enclave):
    for kind, verb, listed in (
        ("topics", "publish", node.get_publisher_names_and_types_by_node),
        ("topics", "subscribe", node.get_subscriber_names_and_types_by_node),
        ("services", "reply", node.get_service_names_and_types_by_node),
    ):
        for used, _ in listed(name, "/"):
            assert any(fnmatch(used, pattern) for pattern in allowed(enclave, kind, verb, name)), (
                used
            )


def test_only_members_send_a_dead_one_is_replaced_and_all_send_without_a_selector(demo_frames):
    settings = LlmSettings(
        threads=1, answerer="geometry", coalition_size=1, emulate_link=True, advice_timeout=50
    )
    vehicles = [
        vehicle_spec(
            VehicleSettings(name=name, threads=1, role="helper" if name in HELPERS else "planner")
        )
        for name in ("ego", *HELPERS)
    ]
    with probing(llm_spec(settings), *vehicles) as probe:
        features, beacons, coalitions, markers = (
            probe.collect(kind, f"/v2v/{topic}")
            for kind, topic in (
                (SceneFeatures, "features"),
                (Beacon, "beacons"),
                (Coalition, "coalitions"),
                (MarkerArray, "markers"),
            )
        )
        points = demo_frames[20].views[0].points[::6]
        places = {"ego": 0, "cav1": -8, "cav2": -120, "cav3": -200}
        sensors = [Sensor(probe.node, name, points, x) for name, x in places.items()]
        probe.node.create_timer(0.2, lambda: [sensor.send(time.time()) for sensor in sensors])

        def settles_on(senders, alive):
            """Over five more beacons from each living agent, just these send features."""
            first, heard = len(features), len(beacons)
            probe.until(
                lambda: all([b.sender for b in beacons[heard:]].count(n) >= 5 for n in alive)
            )
            return {message.sender for message in features[first:]} == senders

        probe.until(lambda: settles_on({"ego", "cav1"}, places))
        assert coalitions[-1].planner == "ego" and all(0 < p <= 1 for p in coalitions[-1].powers)
        probe.until(lambda: markers and any(m.ns == "coalition" for m in markers[-1].markers))
        assert_the_policy_covers(probe.node, "llm", "llm")
        for name in ("ego_vehicle", "cav1_vehicle"):
            assert_the_policy_covers(probe.node, name, "car1")
        assert not any(
            fnmatch("/cav1/trajectory", p) for p in allowed("car1", "topics", "publish", "ego")
        )

        advice = probe.call(Advise, "/v2v/advise", asker="ego")
        assert (advice.status, advice.action, advice.llm_status) == ("ok", "proceed", "ok")
        assert "ego" in {source.name for source in advice.sources} and "front" in advice.answer
        unknown = probe.call(Advise, "/v2v/advise", asker="nobody")
        assert (unknown.status, unknown.action) == ("unknown_vehicle", "stop")

        probe.processes["cav1_vehicle"].kill()
        probe.until(lambda: settles_on({"ego", "cav2"}, ["ego", "cav2", "cav3"]))
        probe.processes["llm"].kill()
        probe.until(lambda: settles_on({"ego", "cav2", "cav3"}, ["ego", "cav2", "cav3"]))
