import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import yaml
from builders import ROOT, at, label, write_frame, write_v2v4real
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore

from v2v_llm_ros.cli.main import main
from v2v_llm_ros.datasets import bag_writer
from v2v_llm_ros.datasets.bag_agents import TransformTree, find_agents
from v2v_llm_ros.datasets.bag_reader import Bag
from v2v_llm_ros.datasets.catalogue import find_clips, training_clips
from v2v_llm_ros.datasets.clouds import CloudReader
from v2v_llm_ros.datasets.tagged_yaml import read_yaml
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import corners
from v2v_llm_ros.settings import Config, LlmSettings, VehicleSettings, read_config

POINT = [[1, 2, 0, 0.2]]


def first_frame(path):
    return find_clips(path)[0].frames[0]


@pytest.mark.parametrize("spelling", ["numpy.core", "numpy._core"])
def test_numpy_tags_come_back_exactly(tmp_path, spelling):
    pose = at(1 / 3, 2, 0.7)
    text = yaml.dump(
        {"pose": pose, "alias": pose, "list": [np.float64(0.1), np.int32(7)], "tuple": (1, 2)}
    )
    (tmp_path / "a.yaml").write_text(
        text.replace("numpy._core", "numpy.core").replace("numpy.core", spelling)
    )
    record = read_yaml(tmp_path / "a.yaml")
    np.testing.assert_array_equal(record["alias"], pose)
    assert record["list"] == [0.1, 7] and record["tuple"] == (1, 2)


def test_other_python_tags_are_refused_and_not_run(tmp_path):
    (tmp_path / "bad.yaml").write_text(f"a: !!python/object/apply:os.mkdir ['{tmp_path}/ran']")
    with pytest.raises(InputError, match=r"bad\.yaml"):
        read_yaml(tmp_path / "bad.yaml")
    assert not (tmp_path / "ran").exists()


def test_v2v4real_labels_merge_by_place_and_not_by_colliding_ids(tmp_path):
    write_frame(
        tmp_path / "0",
        0,
        at(),
        POINT,
        {105: label([20, 0, 0], ass_id=-1), 1: label([10, 5, 0], ass_id=1)},
    )
    write_frame(
        tmp_path / "1",
        0,
        at(10, 0, np.pi / 2),
        [[1, 0, 0, 0]],
        {5: label([30, -10, 0], ass_id=-1), 2: label([5.2, 0, 0], yaw=-np.pi / 2, ass_id=2)},
    )
    frame = first_frame(tmp_path)
    assert sorted(frame.labels.boxes[:, :2].round(6).tolist()) == [[10, 5], [20, 0], [20, 30]]
    assert len(set(frame.labels.ids)) == 3
    np.testing.assert_allclose(
        poses.move_cloud(frame.views[1].pose, frame.views[1].points)[0, :3], [10, 1, 0], atol=1e-6
    )


def test_opv2v_is_mirrored_and_v2x_real_is_not(tmp_path):
    six = [10, 5, 2, 0, 90, 0]
    vehicles = {
        7: label([20, 8, 0], yaw=0.5, obj_type="Bus"),
        8: label([0, 0, 0], obj_type="Child"),
    }
    for agent in ("641", "-1"):
        write_frame(tmp_path / "opv2v" / agent, 69, six, POINT, vehicles)
        write_frame(tmp_path / "real" / agent, 0, six, POINT, vehicles)
        np.array([*POINT, [np.nan] * 4], np.float32).tofile(
            tmp_path / "real" / agent / "000000.bin"
        )
    for name, side in (("opv2v", -1), ("real", 1)):
        frame = first_frame(tmp_path / name)
        assert [(view.name, view.roadside) for view in frame.views] == [
            ("ego", False),
            ("rsu1", True),
        ]
        np.testing.assert_allclose(
            poses.move_cloud(frame.views[0].pose, frame.views[0].points)[:, :3],
            [[8, 6 * side, 2]],
            atol=1e-5,
        )
        np.testing.assert_allclose(frame.labels.boxes[0, [0, 1, 6]], [20, 8 * side, 0.5 * side])
        assert frame.trucks == {7} and frame.labels.classes.tolist() == [0, 1]


def test_a_clip_in_both_splits_is_left_out_of_training(tmp_path, caplog):
    for split, name in (
        ("train", "clip_in_both"),
        ("test", "clip_in_both"),
        ("train", "clip_of_its_own"),
        ("train", "x_2022-03-15-09-54-40_0"),
    ):
        write_frame(tmp_path / split / name / "0", 0, at(), POINT, {})
    assert [clip.name for clip in training_clips([tmp_path])] == ["clip_of_its_own"]
    assert "clip_in_both" in caplog.text and "09-54-40_0" in caplog.text
    with pytest.raises(InputError, match="test split"):
        training_clips([tmp_path / "test"])


@pytest.mark.parametrize("options", [[], ["--storage", "sqlite"], ["--ros", "humble"]])
def test_a_converted_clip_reads_back_whole(tmp_path, demo_frames, options):
    assert (
        main(
            [
                "convert",
                str(write_v2v4real(tmp_path / "clip", demo_frames[:2])),
                str(tmp_path / "bag"),
                *options,
            ]
        )
        == 0
    )
    ours, theirs = find_clips(tmp_path / "bag")[0].frames[1], demo_frames[1]
    for back, view in zip(ours.views, theirs.views, strict=True):
        np.testing.assert_allclose(back.pose, view.pose, atol=1e-9)
        np.testing.assert_allclose(back.points, view.points, atol=0.002)
    np.testing.assert_allclose(corners(ours.labels.boxes), corners(theirs.labels.boxes), atol=1e-6)
    about = yaml.safe_load((tmp_path / "bag" / "metadata.yaml").read_text())[
        "rosbag2_bagfile_information"
    ]
    topics = [topic["topic_metadata"] for topic in about["topics_with_message_count"]]
    assert {"/tf", "/labels", "/ego/points", "/cav1/odom"} < {topic["name"] for topic in topics}
    if "humble" in options:  # whose reader takes the QoS as a string
        assert about["storage_identifier"] == "sqlite3" and all(
            isinstance(t["offered_qos_profiles"], str) for t in topics
        )


def test_a_failed_conversion_leaves_nothing_and_an_existing_bag_is_kept(
    tmp_path, demo_frames, demo_bag, capsys
):
    clip = write_v2v4real(tmp_path / "in" / "clip", demo_frames[:2])
    assert main(["convert", str(clip), str(demo_bag)]) == 2
    (clip / "1" / "000001.pcd").write_bytes(b"broken")
    assert main(["convert", str(clip), str(tmp_path / "out" / "bag")]) == 2
    assert "000001.pcd" in capsys.readouterr().err and not list((tmp_path / "out").iterdir())


def test_a_clip_ten_times_as_long_converts_in_the_same_memory(tmp_path, demo_frames):
    peaks, frame = [], replace(demo_frames[0], labels=demo_frames[0].labels[:3])
    for count in (1, 3, 30):
        clip = write_v2v4real(tmp_path / f"clip{count}", [frame] * count)
        tracemalloc.start()
        main(["convert", str(clip), str(tmp_path / f"bag{count}")])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_the_authors_feature_arrays_load(tmp_path):
    box, to_ego = np.array([[20, 3, -1, 4.5, 2, 1.6, 0.3]]), at(30, 5, 1.0)
    eight = np.concatenate(
        [np.dstack([corners(box), np.full((1, 4), z)]) for z in (-1.8, -0.2)], axis=1
    )
    files = {"0000_gt": eight, "0000_gt_object_id": [4]}
    for agent, pose in (("ego", at()), ("1", to_ego)):
        own = {
            "pred": eight,
            "pred_score": [0.7],
            "lidar_pose": at(100) @ pose,
            "transformation_matrix": pose,
        }
        files |= {f"{agent}/0000_{name}": value for name, value in own.items()}
        files |= {
            f"co_llm/{agent}/0000_{kind}_map": np.ones((1, n, 50, 88))
            for kind, n in (("regression", 14), ("classification", 2))
        }
    for name, value in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / name, value)
    frame = first_frame(tmp_path)
    helper = frame.views[1]
    np.testing.assert_allclose(helper.detections.moved(helper.pose).boxes, frame.labels.boxes)
    np.testing.assert_allclose(frame.labels_for(frame.views[0]).boxes, box)
    assert helper.head_maps.shape == (16, 50, 88)


def agents_of(path, config=None):
    with Bag(path) as bag:
        return find_agents(bag, TransformTree(bag), config or Config())


def test_a_teams_own_topics_and_tf_are_understood(tmp_path):
    def link(bag, topic, *placed):
        bag.write(
            topic,
            5,
            bag_writer.make(
                "tf2_msgs/msg/TFMessage", transforms=[bag_writer.transform_message(5, *placed)]
            ),
        )

    with bag_writer.new_bag(tmp_path / "bag") as bag:
        for name in ("red", "blue", "pole"):
            bag.write(
                f"/fleet/{name}/lidar/raw",
                5,
                bag_writer.cloud_message(5, f"{name}_lidar", np.array(POINT)),
            )
            link(
                bag,
                "/tf_static",
                "map" if name == "pole" else f"{name}_base",
                f"{name}_lidar",
                poses.from_euler([1, 0, 2, 0, 0, 0]),
            )
        bag.write("/fleet/red/ekf", 5, bag_writer.odometry_message(5, "map", "red_base", at()))
        link(bag, "/tf", "map", "blue_base", at(9))
    blue, pole, red = agents_of(tmp_path / "bag")
    assert (red.name, red.pose_topic, red.mount[:3]) == ("red", "/fleet/red/ekf", (1, 0, 2))
    assert (blue.pose_source, blue.base_frame, blue.mount[:3]) == ("tf", "blue_base", (1, 0, 2))
    assert (pole.role, pole.fixed_pose[:3]) == ("roadside", (1, 0, 2))


def test_a_bag_with_no_poses_names_both_frames(tmp_path):
    with bag_writer.new_bag(tmp_path / "bag") as bag:
        bag.write("/velodyne_points", 5, bag_writer.cloud_message(5, "velodyne", np.array(POINT)))
    with pytest.raises(InputError, match=r"'map' to 'velodyne'.*--fixed-pose"):
        agents_of(tmp_path / "bag")


def test_a_config_as_people_type_it(tmp_path):
    text = (
        "\ufeffLLM:\r\n  Max_Age: 2\r\n  device: CPU\r\nvehicle:\r\nvehicles:\r\n  ego: "
        "{mount: [0, 0, 1.8, 0, 0, 0], Role: Helper}\r\n"
    )
    (tmp_path / "c.yaml").write_bytes(text.encode())
    config = read_config(tmp_path / "c.yaml")
    assert (config.for_llm().max_age, config.for_llm().device) == (2.0, "cpu")
    assert (config.for_vehicle("ego").mount[2], config.for_vehicle("ego").role) == (1.8, "helper")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("llm: {max_agee: 1}", "max_agee"),
        ("vehicle: {mont: []}", "mont"),
        ("lmm: {}", "lmm"),
        ("vehicle: {mount: [0, 0, 0, 0, 0, 90]}", "radians"),
        ("llm: {max_age: -1}", "max_age"),
    ],
)
def test_a_wrong_key_is_named(tmp_path, text, cause):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_config(tmp_path / "c.yaml")


def test_the_shipped_config_shows_every_setting_with_its_default(tmp_path):
    path = ROOT / "config" / "v2v_llm.yaml"
    (tmp_path / "c.yaml").write_text(path.read_text().replace("  #~ ", "  "))
    assert read_config(path) == Config()
    config = read_config(tmp_path / "c.yaml")
    assert config.llm == LlmSettings().model_dump(mode="json")
    assert config.vehicle == VehicleSettings().model_dump(mode="json", exclude={"name"})


def test_a_ros1_bag_reads_as_ros2_messages(tmp_path):
    types, kind = get_typestore(Stores.ROS1_NOETIC), "sensor_msgs/msg/PointCloud2"
    cloud = bag_writer.cloud_message(5, "velodyne", np.array(POINT))
    ros2 = bag_writer.standard_types()
    data = ros2.cdr_to_ros1(ros2.serialize_cdr(cloud, kind), kind)
    with rosbag1.Writer(tmp_path / "old.bag") as writer:
        writer.write(
            writer.add_connection("velodyne_points", kind, typestore=types), 5 * 10**9, data
        )
    with Bag(tmp_path / "old.bag") as bag:
        np.testing.assert_allclose(
            CloudReader().from_message(bag.first("/velodyne_points").message()), POINT
        )
    assert (
        agents_of(tmp_path / "old.bag", Config(vehicle={"fixed_pose": [0] * 6}))[0].role
        == "roadside"
    )
