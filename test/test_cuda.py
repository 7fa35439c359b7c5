"""The CuPy kernels against the PyTorch path. Only the compile test runs without a GPU."""

import shutil
import subprocess
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from builders import untrained_paper_network

from v2v_llm_ros.perception import presets
from v2v_llm_ros.perception.cuda_path import kernel_source
from v2v_llm_ros.perception.detector import Detector, NoPointsError
from v2v_llm_ros.perception.network import load_network
from v2v_llm_ros.simulation.scenarios import random_world

gpu = pytest.mark.skipif(
    not (torch.cuda.is_available() and find_spec("cupy")), reason="needs a GPU and CuPy"
)


def network(preset):
    return load_network() if preset == "compact" else untrained_paper_network()


def sweep(seed, roadside=False):
    world = random_world(seed, 1.0, 1, 1)
    return world.sweep(world.agents[roadside])[0]


def hostile_cloud():
    """A million points that fill every cell, with some on the bounds, huge or not finite."""
    rng = np.random.default_rng(0)
    limits = [presets.X_LIMIT, presets.Y_LIMIT, presets.Z_MAX, 1]
    points = rng.uniform([-limits[0], -limits[1], -2, 0], limits, (1_000_000, 4)).astype(np.float32)
    points[:5] = [
        limits,
        np.nextafter(np.float32(limits), 0),
        *[[v] * 4 for v in (1e30, np.nan, np.inf)],
    ]
    return points


def assert_same(ours, reference):
    np.testing.assert_allclose(ours.head_maps, reference.head_maps, atol=1e-3)
    assert ours.points_dropped == reference.points_dropped
    assert np.mean(np.abs(ours.scene_map.free_range - reference.scene_map.free_range) < 1e-3) > 0.99
    rows = [result.detections.rows() for result in (ours, reference)]
    np.testing.assert_allclose(*(r[np.argsort(r[:, 0])] for r in rows), atol=2e-3)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_kernels_compile(tmp_path):
    (tmp_path / "k.cu").write_text(kernel_source(presets.PRESETS["compact"], torch.float16))
    assert subprocess.run(["nvcc", "--cubin", "k.cu"], cwd=tmp_path).returncode == 0


@gpu
@pytest.mark.parametrize("preset", presets.PRESETS)
def test_kernels_match_the_pytorch_path(preset):
    cuda = Detector(network(preset), "cuda", half=False)
    cpu = Detector(network(preset), "cpu", half=False)
    assert "CuPy" in cuda.description
    for points in (sweep(0), sweep(1), sweep(2, roadside=True)):
        reference = cpu(points, with_maps=True)
        assert len(reference.detections) > 0
        assert_same(cuda(points, with_maps=True), reference)


@gpu
def test_half_precision_finds_the_same_confident_boxes():
    points = sweep(0)
    exact = Detector(load_network(), "cpu", half=False)(points).detections
    half = Detector(load_network(), "cuda")(points).detections
    confident = exact.boxes[exact.scores > 0.5]
    apart = np.linalg.norm(confident[:, None, :2] - half.boxes[:, :2], axis=-1).min(axis=1)
    assert len(apart) > 5 and np.mean(apart < 0.05) > 0.9


@gpu
def test_a_full_grid_causes_no_fault_and_drops_are_counted():
    points = hostile_cloud()
    ours = Detector(load_network(), "cuda")(points)
    assert ours.points_dropped == Detector(load_network(), "cpu")(points).points_dropped > 3
    with pytest.raises(NoPointsError):
        Detector(load_network(), "cuda")(points[2:5])


@gpu
def test_a_cloud_gives_the_same_boxes_after_another():
    crowded = np.random.default_rng(0).uniform([10, 2, -1.5, 0], [10.3, 2.3, 0, 1], (200, 4))
    first = np.concatenate([sweep(0), crowded]).astype(np.float32)
    detector = Detector(load_network(), "cuda", half=False)
    before = detector(first, with_maps=True)
    detector(hostile_cloud())
    after = detector(first, with_maps=True)
    np.testing.assert_array_equal(before.head_maps, after.head_maps)
    np.testing.assert_array_equal(before.detections.rows(), after.detections.rows())
    assert_same(after, Detector(load_network(), "cpu", half=False)(first, with_maps=True))
