import copy

import numpy as np
import pytest
import torch
from torch import nn

from v2v_llm_ros import devices, int8, weight_files
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.geometry.boxes import iou
from v2v_llm_ros.perception import presets
from v2v_llm_ros.perception.detector import Detector
from v2v_llm_ros.perception.network import load_network
from v2v_llm_ros.perception.pillars import pillarise
from v2v_llm_ros.perception.sparse_start import SparseStart
from v2v_llm_ros.reasoning.adapter import load_adapter
from v2v_llm_ros.reasoning.model_judge import ModelJudge

CPU = torch.device("cpu")
pytestmark = pytest.mark.skipif(not int8.available(CPU), reason="this CPU has no AVX2")


@pytest.fixture(autouse=True)
def seeded_and_without_gradients():
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        yield


@pytest.mark.parametrize("rows", [1, 14, 84, 1300])
def test_a_linear_layer_keeps_each_row_to_its_own_scale(rows):
    linear = nn.Linear(576, 192, bias=False)
    x = torch.randn(1, rows, 576) * torch.logspace(-3, 3, rows)[:, None]
    wanted = linear(x)
    assert ((int8.Linear(linear)(x) - wanted).norm(dim=-1) < 0.03 * wanted.norm(dim=-1)).all()


def test_the_largest_products_do_not_overflow_and_zeros_stay_zero():
    linear = nn.Linear(64, 2)
    linear.weight.copy_(torch.tensor([[1.0], [-1.0]]))
    x = torch.tensor([[1.0], [-1.0], [0.0]]).repeat(1, 64)
    torch.testing.assert_close(int8.Linear(linear)(x), linear(x))


@pytest.mark.parametrize("layer", [(nn.Conv2d, 3, 2, 1), (nn.ConvTranspose2d, 4, 4)])
def test_a_convolution_matches_floats_with_channels_of_unlike_range(layer):
    conv, given = layer[0](32, 16, *layer[1:]), torch.linspace(0.5, 8, 32)
    x = torch.randint(256, (1, 20, 24, 32), dtype=torch.uint8).permute(0, 3, 1, 2)
    wanted = conv(x * (given / 255)[:, None, None]).relu()
    made = wanted.amax(dim=(0, 2, 3)).clamp(min=0.1)
    got = int8.Conv(conv, given, made)(x) * (made / 255)[:, None, None]
    assert (got - wanted).norm() < 0.03 * wanted.norm()


def test_rounding_a_convolutions_weights_adds_no_bias():
    conv, x = nn.Conv2d(96, 64, 3), torch.full((1, 96, 3, 3), 255, dtype=torch.uint8)
    rounded = int8.Conv(conv, torch.ones(96), None)
    step = conv.weight.abs().max() / int8.WEIGHT_LEVELS
    assert (rounded(x) - conv(x / 255)).abs().max() < 0.51 * step
    assert rounded.weight.abs().max() == int8.WEIGHT_LEVELS


def test_the_sparse_first_convolution_equals_the_dense_one_up_to_the_grids_corners():
    edge = np.array([presets.X_LIMIT, presets.Y_LIMIT, 1, 0.5]) - 0.01
    points = np.random.default_rng(0).uniform(-edge, edge, (5000, 4))
    pillars = pillarise([np.vstack([points, edge, -edge, edge * [1, -1, 1, 1]])])
    network = load_network()
    network.freeze(CPU, torch.float32)
    wanted = network.backbone.blocks[0][1](network.scatter(pillars))
    got = SparseStart(network, torch.float32)(pillars)
    torch.testing.assert_close(got, wanted, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("first_stage", [torch.float32, torch.bfloat16])
def test_the_detector_finds_in_8_bits_what_it_is_sure_of_in_32(
    demo_frames, first_stage, monkeypatch
):
    monkeypatch.setattr(devices, "fast_dtype", lambda _: first_stage)
    whole, exact = (Detector(load_network(), "cpu", half) for half in (True, False))
    assert "int8" in whole.description and "float32" in exact.description
    for view in demo_frames[20].views:
        got, wanted = (each(view.points).detections for each in (whole, exact))
        wanted = wanted[wanted.scores > 0.5]
        overlaps = iou(wanted.boxes, got.boxes)
        assert len(wanted) > 3 and np.median(overlaps.max(axis=1)) > 0.95
        assert np.abs(got.scores[overlaps.argmax(axis=1)] - wanted.scores).max() < 0.1


def test_weights_without_ranges_run_in_floats_and_training_drops_the_ranges(tmp_path):
    network, path = load_network(), tmp_path / "detector.safetensors"
    assert "ranges" in network.config()
    assert copy.deepcopy(network).train().config() == {"preset": "compact"}
    weight_files.save(path, "detector", network.state_dict(), {"preset": "compact"})
    assert "float" in Detector(load_network(path), "cpu").description
    good = network.config()["ranges"]
    for ranges in (good[1:], [0.0, *good[1:]], [float("nan"), *good[1:]], "many"):
        config = {"preset": "compact", "ranges": ranges}
        weight_files.save(path, "detector", network.state_dict(), config)
        with pytest.raises(InputError, match="cannot load the detector weights"):
            load_network(path)


def test_the_judge_believes_in_8_bits_what_it_does_in_32(central, demo_moments, monkeypatch):
    for moment in demo_moments[:8]:
        for features in moment.features:
            central.store.add(features, moment.stamp)
    scene = central.store.scene(moment.stamp, "ego")
    monkeypatch.setattr(int8, "available", lambda _: False)
    monkeypatch.setattr(devices, "fast_dtype", lambda _: torch.float32)
    exact = ModelJudge(load_adapter(), CPU)
    errors = np.abs(central.reasoner.judge.assess(scene) - exact.assess(scene))[:, 0]
    assert len(errors) > 50 and errors.mean() < 0.01 and 0 < errors.max() < 0.06
