"""Real sweeps, detections and files. `-s` prints the figures."""

import json
import subprocess
import sys
import tarfile

import numpy as np
import pytest
import real_data
from builders import v2v_llm
from real_data import FOLDER, points_of, sweeps, vehicle_ap
from scipy.spatial import KDTree
from test_replay import central_plans, recorded

from v2v_llm_ros.cli.main import main
from v2v_llm_ros.datasets.bag_reader import all_types
from v2v_llm_ros.datasets.bag_writer import write_frames
from v2v_llm_ros.datasets.catalogue import find_clips
from v2v_llm_ros.datasets.clips import Frame, View
from v2v_llm_ros.datasets.clouds import CloudReader
from v2v_llm_ros.datasets.message_fields import CLOUD
from v2v_llm_ros.evaluation import scores
from v2v_llm_ros.evaluation.exams import load_exams
from v2v_llm_ros.evaluation.settings import DataSettings
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import Labels, corners
from v2v_llm_ros.nodes.messages import to_features
from v2v_llm_ros.perception.detector import Detector
from v2v_llm_ros.perception.network import load_network
from v2v_llm_ros.reasoning.queries import question_text
from v2v_llm_ros.training.sweeps import points_on

pytestmark = real_data.needed


def test_the_paper_preset_matches_the_official_network(tmp_path):
    subprocess.run(
        [sys.executable, FOLDER.parent / "tools" / "seeded_checkpoint.py", tmp_path / "net.pth"],
        check=True,
    )
    expected = np.load(FOLDER / "detector_parity" / "expected.npz")
    ours = Detector(load_network(tmp_path / "net.pth"), half=False)(
        expected["points"], with_maps=True
    )
    maps = np.concatenate([expected["regression"], expected["cls_logits"]])
    print(f"largest difference in the maps {np.abs(ours.head_maps - maps).max():.1e}")
    np.testing.assert_allclose(ours.head_maps, maps, atol=1e-3)
    np.testing.assert_allclose(
        corners(ours.detections.boxes), expected["box_corners"][:, :4, :2], atol=1e-3
    )
    np.testing.assert_allclose(ours.detections.scores, expected["box_scores"], atol=1e-4)


def test_the_shipped_detector_on_real_sweeps(detector):
    for patterns in (["drive/*"], ["sweeps/kitti*"], ["sweeps/lyft*"], ["drive/*", "sweeps/*"]):
        labelled = sweeps(*patterns)
        ap = vehicle_ap([detector(points_of(sweep)).detections for sweep in labelled], labelled)
        print(f"AP@0.5 on {patterns}: {ap:.3f}")
    assert ap >= 0.70


def test_a_real_drive_replays_to_boxes_and_trajectories(tmp_path):
    drive, none = sweeps("drive/*"), Labels(np.empty((0, 7)), np.empty(0, int), np.empty(0, int))
    write_frames(
        tmp_path / "bag",
        (
            Frame(1.7e9 + k / 10, [View("ego", s["pose"], points_of(s))], none)
            for k, s in enumerate(drive)
        ),
    )
    v2v_llm("replay", tmp_path / "bag", "--lock-step", "--record", tmp_path / "out")
    sent = [
        to_features(message, "map").detections
        for message in recorded(tmp_path / "out", "/v2v/features")
    ]
    assert vehicle_ap(sent, drive) > 0.6
    plans = central_plans(tmp_path / "out", "ego")
    driven = poses.move_points(poses.inverse(drive[9]["pose"]), drive[19]["pose"][:3, 3])
    assert (
        len(plans) == 19
        and np.hypot(
            plans[8].result.points[1].x - driven[0], plans[8].result.points[1].y - driven[1]
        )
        < 1
    )


def test_f1_on_v2v4real_through_the_answer_command(tmp_path, capsys):
    exams = load_exams(DataSettings((FOLDER / "v2v4real_boxes" / "test",)), as_published=True)
    steps = [pair for exam in exams for pair in zip(exam.moments, exam.questions, strict=True)]
    asked = [question for _, questions in steps for question in questions]
    assert sum(q.number == 1 for q in asked) == 121_302
    assert [
        sum(q.number == n and len(q.truth) > 0 for q in asked) for n in (2, 3)
    ] == pytest.approx([8385, 3077], abs=3)
    with (tmp_path / "steps.jsonl").open("w") as file:
        for moment, questions in steps:
            agents = [
                {"id": f.sender, "boxes": f.detections.rows()[:, :8].tolist()}
                for f in moment.features
            ]
            texts = [{"asker": "ego", "text": question_text(q.query)} for q in questions]
            print(
                json.dumps({"stamp": moment.stamp, "agents": agents, "questions": texts}), file=file
            )
    assert main(["answer", str(tmp_path / "steps.jsonl")]) == 0
    answers = [
        answer
        for line in capsys.readouterr().out.splitlines()
        for answer in json.loads(line)["answers"]
    ]
    counts = np.zeros((3, 3))
    for question, answer in zip(asked, answers, strict=True):
        counts[question.number - 1] += scores.hits(
            np.reshape(answer["points"], (-1, 2)), question.truth
        )
    f1 = scores.precision_recall_f1(counts)[:, 2]
    print(f"F1 of Q1 to Q3 over {len(asked)} questions: {f1.round(1)}")
    assert (f1 >= [91, 83, 85]).all()


def test_every_pcd_goes_through_detect(capsys):
    files = sorted(map(str, (FOLDER / "formats").glob("*.pcd")))
    assert main(["detect", *files, "--json"]) == 0
    assert [json.loads(line)["file"] for line in capsys.readouterr().out.splitlines()] == files


def test_an_unaligned_cloud_decodes_exactly():
    cloud = all_types().deserialize_cdr(
        (FOLDER / "formats" / "pointcloud2_step26.cdr").read_bytes(), CLOUD
    )
    xyz = cloud.data.reshape(64_000, 26)[:, :12].copy().view("<f4")
    np.testing.assert_array_equal(
        CloudReader().from_message(cloud)[:, :3],
        xyz[np.isfinite(xyz).all(axis=1) & xyz.any(axis=1)],
    )


def test_a_ros1_recording_replays_with_a_fixed_pose(tmp_path):
    v2v_llm(
        "replay",
        FOLDER / "formats" / "ouster_ros1.mcap",
        "--fixed-pose",
        5,
        0,
        1,
        0,
        0,
        0,
        "--lock-step",
        "--record",
        tmp_path / "out",
    )
    assert [message.pose.position.x for message in recorded(tmp_path / "out", "/v2v/features")] == [
        5,
        5,
    ]


def test_three_v2xset_clouds_and_their_labels_coincide(tmp_path):
    with tarfile.open(FOLDER / "formats" / "v2xset_three_vehicles.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    assert main(["convert", str(tmp_path / "validate"), str(tmp_path / "bags")]) == 0
    frame = find_clips(tmp_path / "bags")[0].frames[0]
    clouds = [poses.move_cloud(view.pose, view.points) for view in frame.views]
    counts = np.array([points_on(cloud, frame.labels.boxes) for cloud in clouds])
    assert (
        len(clouds) == 3
        and (counts.max(axis=0) > 0).mean() > 0.9
        and ((counts > 5).sum(axis=0) > 1).sum() >= 5
    )
    walls = [cloud[cloud[:, 2] > 1, :2] for cloud in clouds]
    assert np.mean(KDTree(walls[0]).query(walls[1])[0] < 0.3) > 0.2
