import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from builders import ROOT, v2v_llm
from safetensors.torch import load_file

from v2v_llm_ros import weight_files
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.reasoning.adapter import Adapter, AdapterConfig, load_adapter
from v2v_llm_ros.reasoning.language_model import Backbone
from v2v_llm_ros.training import recipes
from v2v_llm_ros.training.loop import train
from v2v_llm_ros.training.settings import TrainSettings


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    settings = TrainSettings(clips=1, steps=40, batch=32, validate_every=10)

    def run(folder, die_at=None):
        task = recipes.planner_task(settings)
        make, before = task.batch, task.validate()

        def batch(seed, size):
            if seed % 2**32 == die_at:
                raise KeyboardInterrupt
            return make(seed, size)

        task.batch = batch
        folder.mkdir(exist_ok=True)
        train(task, settings.schedule("planner"), folder)
        assert task.validate() > before
        return task.model.state_dict()

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "killed", die_at=25)
    torch.testing.assert_close(run(tmp_path / "killed"), run(tmp_path / "whole"), rtol=0, atol=0)
    assert list((tmp_path / "whole" / "logs" / "planner").glob("events.*"))
    with pytest.raises(InputError, match="other settings"):
        recipes.train_part("planner", TrainSettings(out=tmp_path / "whole", clips=1, steps=5))


def test_two_processes_train_as_one_run(tmp_path):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node",
        "2",
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    options = ["train", "planner", "--clips", "1", "--steps", "20", "--batch", "16", "--out"]
    subprocess.run(
        [*launch, "-m", "v2v_llm_ros", *options, tmp_path / "two"],
        check=True,
        cwd=ROOT,
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"},
    )
    one = recipes.train_part(
        "planner", TrainSettings(out=tmp_path / "one", clips=1, steps=20, batch=16)
    )
    two = load_file(tmp_path / "two" / "planner.safetensors")
    assert 0 < (two["head.4.weight"] - load_file(one)["head.4.weight"]).abs().max() < 0.1


def test_one_command_fine_tunes_the_shipped_weights_on_a_bag(tmp_path, demo_bag):
    printed = v2v_llm(
        "train", "all", "--data", demo_bag, "--out", tmp_path, "--steps", 2, "--batch", 1
    ).stdout
    assert [Path(line).stem for line in printed.splitlines()] == ["detector", "adapter"]
    last = torch.load(tmp_path / "adapter.resume", weights_only=True)["model"]
    shipped = load_file(weight_files.locate("adapter", None))
    moved = (last["adapter.object_head.0.weight"] - shipped["object_head.0.weight"]).abs().max()
    assert 0 < moved < 0.01 and load_adapter(tmp_path / "adapter.safetensors").llm is not None


def test_an_adapter_refuses_another_base_model(tmp_path):
    tensors, config = weight_files.read(weight_files.locate("adapter", None), "adapter")
    config["backbone"]["pretrained"] = False
    weight_files.save(tmp_path / "a.safetensors", "adapter", tensors, config)
    with pytest.raises(InputError, match="different base model"):
        load_adapter(tmp_path / "a.safetensors")


def test_random_layers_come_back_from_the_file_not_from_the_seed(tmp_path):
    adapter = Adapter(AdapterConfig(Backbone(layers=1, pretrained=False)))
    drawn = adapter.llm.layers[0].mlp.down_proj.weight.data.neg_()
    adapter.save(tmp_path / "a.safetensors")
    loaded = load_adapter(tmp_path / "a.safetensors").llm.layers[0].mlp.down_proj.weight
    torch.testing.assert_close(loaded, drawn, atol=1e-4, rtol=0)


def test_the_far_field_learns_on_the_simulator_only(tmp_path):
    settings = TrainSettings(clips=2, steps=60, batch=64)
    task = recipes.far_field_task(settings)
    before = task.validate()
    train(task, settings.schedule(task.kind), tmp_path)
    assert task.validate() > before
    with pytest.raises(InputError, match="on the simulator"):
        recipes.far_field_task(TrainSettings(data=(tmp_path,)))


def test_the_reader_learns_from_the_grammar():
    task = recipes.reader_task(TrainSettings(layers=1))
    optimiser, losses = torch.optim.Adam(task.rates()[0][0], 3e-3), []
    for seed in range(12):
        optimiser.zero_grad()
        losses.append(sum(task.model(task.batch(seed, 8)).values()))
        losses[-1].backward()
        optimiser.step()
    assert sum(losses[-3:]) < 0.8 * sum(losses[:3])
