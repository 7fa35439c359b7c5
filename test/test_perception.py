import os
from dataclasses import replace

import numpy as np
import pytest
import torch
from builders import at, car, found, untrained_paper_network, walker
from hypothesis import given
from hypothesis import strategies as st
from test_cuda import hostile_cloud

from v2v_llm_ros import weight_files
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.features import codec
from v2v_llm_ros.features.extraction import extract, mounted
from v2v_llm_ros.features.record import Features, Role
from v2v_llm_ros.fusion.viewpoint import OWN_TRUST
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import PEDESTRIAN, depth_inside
from v2v_llm_ros.perception import presets
from v2v_llm_ros.perception.detector import NoPointsError
from v2v_llm_ros.perception.far_field import far_peaks
from v2v_llm_ros.perception.network import load_network
from v2v_llm_ros.perception.pillars import pillarise
from v2v_llm_ros.perception.scene_map import SceneMap
from v2v_llm_ros.simulation.recording import observe
from v2v_llm_ros.simulation.scenarios import random_world

TRUCK, PEDESTRIAN_AT_2S = (0.0, -4.6), (6.4, -6.0)


def distance_to(features, place, kind=0):
    boxes = features.detections.moved(features.pose)
    return np.hypot(*(boxes.boxes[boxes.classes == kind, :2] - place).T).min(initial=np.inf)


def test_only_the_helper_sees_the_pedestrian(demo_moments):
    ego, helper = demo_moments[20].features
    assert (
        distance_to(helper, PEDESTRIAN_AT_2S, PEDESTRIAN)
        < 0.5
        < 3
        < distance_to(ego, PEDESTRIAN_AT_2S, PEDESTRIAN)
    )
    assert distance_to(ego, TRUCK) < 1.5


def test_the_scene_map_tells_seen_from_hidden(demo_moments):
    ego = demo_moments[20].features[0]
    places = poses.move_points(poses.inverse(ego.pose), np.array([[-12, -1.7], PEDESTRIAN_AT_2S]))
    assert (ego.scene_map.seen_beyond(places) > 0).tolist() == [True, False]


def test_the_scene_map_holds_vehicles_beyond_the_detectors_range(detector):
    found_far = labelled = sure = right = 0
    for seed in range(6):
        frame, counts = observe(random_world(seed, 0.1, 1))
        view = frame.views[0]
        boxes = frame.labels_for(view).boxes
        peaks = extract(detector, "ego", 0, view.pose, view.points)[0].scene_map.peaks
        on = depth_inside(peaks.boxes, boxes) > -1
        far = (np.abs(boxes[:, 0]) > 73) & (np.abs(boxes[:, :2]) < (100, 50)).all(axis=1)
        far &= counts[0] >= 4
        labelled, found_far = labelled + far.sum(), found_far + on.any(axis=0)[far].sum()
        sure, right = sure + (peaks.scores > 0.3).sum(), right + on[peaks.scores > 0.3].any(1).sum()
    assert labelled >= 8 and found_far > 0.5 * labelled and right > 0.5 * sure


def test_far_clutter_of_any_kind_gives_finite_peaks_that_are_never_trusted_outright():
    rng = np.random.default_rng(0)
    wall = np.column_stack([np.full(900, 85.0), rng.uniform([-30, -2, 0], [30, 2, 1], (900, 3))])
    assert not len(far_peaks(wall)) and not len(far_peaks(np.empty((0, 4), np.float32)))
    for points in (hostile_cloud(), rng.uniform(-110, 110, (20_000, 4))):
        points[::7, 3] = np.nan
        peaks = far_peaks(points.astype(np.float32))
        assert np.isfinite(peaks.rows()).all() and (peaks.scores < OWN_TRUST).all()


def test_a_tilted_sensor_on_a_pole_finds_the_same_truck(detector, demo_frames):
    view = demo_frames[20].views[0]
    pole = view.pose @ poses.from_euler([0, 0, 4, 0.1, 0.35, 0])
    points = poses.move_cloud(poses.inverse(pole) @ view.pose, view.points)
    assert distance_to(extract(detector, "rsu1", 0, pole, points, Role.ROADSIDE)[0], TRUCK) < 1.5


def test_the_vehicles_own_fittings_and_bonnet_are_not_road_users(detector, demo_frames):
    rack = np.random.default_rng(0).uniform(
        [-1.1, 1.11, -1.6, 0], [-0.7, 1.35, -0.1, 0.3], (400, 4)
    )
    points = np.concatenate([demo_frames[0].views[0].points, rack], dtype=np.float32)
    result = detector(points)
    for found_there in (result.detections, result.scene_map.peaks):
        assert (np.hypot(*(found_there.boxes[:, :2] - [-0.9, 1.2]).T) > 0.5).all()
    bonnet_and_road = np.array([[2.5, 0, -0.9, 0], [6, 0, -1.9, 0]], np.float32)
    kept = mounted(poses.from_euler([1.3, 0, 1.9, 0, 0, 0]), bonnet_and_road)
    np.testing.assert_allclose(kept, [[7.3, 0, 0, 0]], atol=1e-6)


def test_a_pillar_keeps_32_points_and_range_bounds_are_exclusive():
    crowd = np.tile([10.1, 2.1, -1, 0.5], (200, 1))
    unusable = [[70.4, 0, 0, 0], [0, -40, 0, 0], [9, 9, 3, 0], [1e30, 0, 0, 0], [1, 0.5, 0, 0]]
    assert pillarise([np.vstack([crowd, unusable])]).counts.tolist() == [32]


def test_pillars_hold_the_first_points_of_the_shuffle():
    points = np.random.default_rng(0).normal([20, 5, 0, 0], 0.8, (3000, 4)).astype(np.float32)
    wanted = {}
    for x, y, z, glow in points[np.arange(3000) * presets.SHUFFLE % 3000]:
        if presets.Z_MIN < z < presets.Z_MAX:
            row, column = int((y + 40) / 0.4), int((x + 70.4) / 0.4)
            wanted.setdefault(row * presets.COLUMNS + column, []).append([x, y, z, glow])
    pillars = pillarise([points])
    assert pillars.cells.tolist() == sorted(wanted) and pillars.counts.max() == 32
    for cell, kept in zip(
        sorted(wanted), pillars.points.split(pillars.counts.tolist()), strict=True
    ):
        np.testing.assert_array_equal(kept, wanted[cell][:32])


def test_a_full_grid_changes_nothing_for_the_next_sweep(detector, demo_frames):
    before = detector(demo_frames[0].views[0].points).detections.rows()
    assert detector(hostile_cloud()).points_dropped > 3
    np.testing.assert_array_equal(
        detector(demo_frames[0].views[0].points).detections.rows(), before
    )


@pytest.mark.parametrize("points", [np.empty((0, 4)), np.full((5, 4), 500.0)])
def test_an_empty_sweep_is_no_data_rather_than_a_clear_road(detector, points):
    with pytest.raises(NoPointsError):
        detector(points.astype(np.float32))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_bad_weights_name_the_path_and_the_remedy(tmp_path):
    shipped = weight_files.locate("detector", None)
    (tmp_path / "cut.safetensors").write_bytes(shipped.read_bytes()[:5000])
    weight_files.save(
        tmp_path / "shape.safetensors",
        "detector",
        weight_files.read(shipped, "detector")[0],
        {"preset": "paper"},
    )
    torch.save(
        {k: v for k, v in untrained_paper_network().state_dict().items() if k != "cls_head.bias"},
        tmp_path / "short.pth",
    )
    torch.save({"x": Trap(tmp_path / "ran")}, tmp_path / "code.pth")
    for path in (
        *tmp_path.iterdir(),
        tmp_path / "missing.safetensors",
        weight_files.locate("planner", None),
    ):
        with pytest.raises(InputError, match=f"{path.name}.*v2v-llm train detector"):
            load_network(path)
    assert not (tmp_path / "ran").exists()


def test_the_simulator_repeats_for_a_seed_and_varies_between_seeds():
    first, again, other = (observe(random_world(seed, 1, 3, 1))[0] for seed in (5, 5, 6))
    assert [view.name for view in first.views] == ["ego", "cav1", "cav2", "rsu1"]
    np.testing.assert_array_equal(first.views[2].points, again.views[2].points)
    assert len(first.views[0].points) != len(other.views[0].points)


SAMPLE = Features(
    "ego",
    1.0,
    at(),
    found(car(12.34, -5.67, 0.5, 0.81), walker(3, 4)),
    SceneMap(np.full(360, 20.3), found(car(40, 2, score=0.15))),
    instance=7,
)


def test_features_survive_the_wire():
    payload = codec.decode(*codec.encode(SAMPLE))
    np.testing.assert_allclose(payload.detections.rows(), SAMPLE.detections.rows(), atol=0.2)
    np.testing.assert_allclose(
        payload.detections.boxes[:, :2], SAMPLE.detections.boxes[:, :2], atol=0.025
    )
    assert payload.instance == 7 and len(payload.scene_map.peaks) == 1
    assert (payload.scene_map.free_range == 20.0).all()


def test_released_encodings_never_change():
    recorded = bytes.fromhex("07000000010000d204c9fdf62d4c4028cf00")
    np.testing.assert_allclose(
        codec.decode("compact/1", recorded).detections.rows(),
        [car(12.34, -5.67, 0.5, 0.81)],
        atol=0.01,
    )
    one = replace(SAMPLE, detections=SAMPLE.detections[:1], scene_map=None)
    assert codec.encode(replace(one, head_maps=np.ones((0, 0, 0))), "paper")[1][:-6] == recorded
    assert codec.encode(one) == ("compact/2", bytes.fromhex("07000000010000f7f0786a5e5166"))


def test_a_box_beyond_the_encodings_reach_is_left_out_not_moved():
    far = replace(SAMPLE, detections=found(car(10, 70), car(10, 50)))
    assert codec.decode(*codec.encode(far)).detections.boxes[:, 1].tolist() == [50]


def test_a_crowd_fits_one_packet_and_loses_the_far_and_weak_first():
    from rclpy.serialization import serialize_message

    from v2v_llm_ros.nodes.messages import from_features

    crowd = replace(
        SAMPLE,
        sender="v" * 32,
        detections=found(
            *(car(60, k / 10, score=0.5) for k in range(300)), walker(8, 1, 0.3), car(9, 5)
        ),
    )
    assert len(serialize_message(from_features(crowd, "m" * 32))) <= 1398
    assert codec.decode(*codec.encode(crowd)).detections.boxes[-2:, 0].tolist() == [8, 9]


@given(
    st.sampled_from(["compact", "paper", "cloud"]),
    st.integers(0, 500),
    st.binary(max_size=12),
    st.integers(0, 500),
)
def test_a_damaged_payload_is_refused_or_finite(preset, start, junk, cut):
    encoding, good = codec.encode(
        replace(SAMPLE, head_maps=np.ones((2, 3, 4)), points=np.ones((9, 4))), preset
    )
    try:
        payload = codec.decode(
            encoding, (good[:start] + junk + good[start + len(junk) :])[: cut + 300]
        )
    except InputError:
        return
    assert (
        np.isfinite(payload.detections.rows()).all()
        and (payload.detections.boxes[:, 3:6] > 0).all()
    )


def test_truncated_oversized_and_newer_payloads_are_refused():
    encoding, good = codec.encode(SAMPLE)
    for name, payload, cause in (
        (encoding, good[:-1], "truncated"),
        (encoding, good + bytes(10**6), "limit"),
        ("compact/3", good, "newer"),
    ):
        with pytest.raises(InputError, match=cause):
            codec.decode(name, payload)
