"""Whole graphs, as separate processes over DDS."""

import json
import signal
import subprocess
from collections import Counter

import psutil
import pytest
import torch
import yaml
from builders import COMMAND, ROOT, untrained_paper_network, v2v_llm, write_v2v4real
from PIL import Image

from v2v_llm_ros.datasets.bag_reader import Bag
from v2v_llm_ros.datasets.message_fields import seconds
from v2v_llm_ros.nodes import topics
from v2v_llm_ros.view.rviz import rviz_config


def recorded(path, topic):
    with Bag(path) as bag:
        return [record.message() for record in bag.read([topic] if topic in bag.topics else [])]


def central_plans(path, name):
    return [
        s for s in recorded(path, f"/{name}/plan_status") if not s.local and s.result.status == "ok"
    ]


def test_the_hidden_pedestrian_is_reported_with_the_helper_and_not_without(tmp_path):
    def demo(*options):
        report = json.loads(
            v2v_llm("demo", "--duration", 3.2, "--json", *options).stdout.splitlines()[-1]
        )
        late = [length for at, length in report["ego_plan_length"].items() if float(at) >= 2.5]
        return report, next(a for a in report["answers"] if "truck" in a["question"]), min(late)

    (report, helped, short), (_, alone, long) = demo("--video", tmp_path / "v.gif"), demo("--alone")
    assert "pedestrian" in helped["text"] and helped["seen_by"] == [["cav1"]]
    assert alone["status"] == "ok" and not alone["points"] and not alone["clear"]
    assert short < long - 5, "the plan must yield"
    assert min(report["plans"].values()) > 0 and report["feature_bytes_max"] <= 1398
    assert Image.open(tmp_path / "v.gif").n_frames > 5


def test_v2v4real_converts_and_replays_and_its_features_replay_alone(tmp_path, demo_frames):
    v2v_llm("convert", write_v2v4real(tmp_path / "clip", demo_frames[:8]), tmp_path / "bag")
    v2v_llm(
        "replay", tmp_path / "bag", "--lock-step", "--offset", 0.2, "--record", tmp_path / "first"
    )
    v2v_llm("replay", tmp_path / "first", "--lock-step", "--record", tmp_path / "second")
    for bag in ("first", "second"):
        assert [len(central_plans(tmp_path / bag, name)) for name in ("ego", "cav1")] == [5, 5]
    path = recorded(tmp_path / "first", "/ego/trajectory")[-1]
    assert path.header.frame_id == "map" and len(path.poses) == 6
    assert [
        seconds(pose.header.stamp) - seconds(path.header.stamp) for pose in path.poses
    ] == pytest.approx([0.5, 1, 1.5, 2, 2.5, 3], abs=1e-3)
    assert path.poses[0].pose.position.x == pytest.approx(
        demo_frames[12].views[0].pose[0, 3], abs=0.5
    )
    for array in recorded(tmp_path / "first", "/v2v/markers"):
        clear, *drawn = array.markers
        assert (clear.action, clear.ns, clear.header.frame_id) == (3, "", "map")
        assert max(Counter((m.ns, m.id) for m in array.markers).values()) == 1 and all(
            m.lifetime.sec for m in drawn
        )


def test_an_official_checkpoint_replays_and_a_looping_bag_plans_on_every_pass(tmp_path, demo_bag):
    torch.save(untrained_paper_network().state_dict(), tmp_path / "net_epoch60.pth")
    options = (
        "--lock-step",
        "--loop",
        "--offset",
        0.9,
        "--duration",
        0.9,
        "--record",
        tmp_path / "out",
    )
    done = v2v_llm("replay", demo_bag, "--detector-weights", tmp_path / "net_epoch60.pth", *options)
    assert "paper detector" in done.stderr
    for name in ("ego", "cav1"):
        assert [
            round(seconds(s.header.stamp), 1) for s in central_plans(tmp_path / "out", name)
        ] == [1001.0, 1001.1] * 3


def test_missing_weights_stop_the_graph_with_the_path(tmp_path, demo_bag):
    done = v2v_llm(
        "replay", demo_bag, "--detector-weights", tmp_path / "gone.safetensors", check=False
    )
    assert (
        done.returncode == 2
        and "gone.safetensors" in done.stderr
        and "v2v-llm train detector" in done.stderr
    )


def test_ctrl_c_leaves_no_traceback_and_no_process(demo_bag):
    command = [*COMMAND, "replay", str(demo_bag), "--loop"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "playing" in line)
        children = psutil.Process(process.pid).children()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read() and process.wait() == 130
    assert len(children) == 4 and not any(child.is_running() for child in children)


def test_every_rviz_display_matches_a_publisher():
    shipped = yaml.safe_load((ROOT / "config" / "v2v_llm.rviz").read_text())
    assert rviz_config(["ego", "cav1"], "map") == shipped
    markers, *groups = rviz_config(["a", "b", "c"], "world")["Visualization Manager"]["Displays"]
    shown = [
        display["Topic"]
        for display in (markers, *(d for group in groups for d in group["Displays"]))
    ]
    published = [
        topics.MARKERS,
        *(topic(name) for name in "abc" for topic in (topics.view_cloud, topics.trajectory)),
    ]
    assert [topic["Value"] for topic in shown] == [f"/{topic}" for topic in published]
    assert {(topic["Reliability Policy"], topic["Durability Policy"]) for topic in shown} == {
        ("Reliable", "Volatile")
    }
