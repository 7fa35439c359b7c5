import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from builders import at, car, found, seen, v2v_llm

from v2v_llm_ros.baselines.attention import Senders, WindowAttention
from v2v_llm_ros.baselines.attfuse import AttFuse
from v2v_llm_ros.baselines.methods import LateFusion, load_method
from v2v_llm_ros.baselines.store import store_for
from v2v_llm_ros.cli.main import main
from v2v_llm_ros.datasets.bag_reader import Bag
from v2v_llm_ros.datasets.bag_writer import write_frames
from v2v_llm_ros.evaluation.moments import perceive
from v2v_llm_ros.features import codec
from v2v_llm_ros.fusion.store import RejectedError
from v2v_llm_ros.reasoning.central import Central
from v2v_llm_ros.reasoning.queries import Kind, Query
from v2v_llm_ros.simulation.encounters import encounter
from v2v_llm_ros.simulation.lidar import coarse
from v2v_llm_ros.simulation.recording import observe, record
from v2v_llm_ros.simulation.scenarios import random_world

HELPED = ("early", "late", "attfuse", "v2xvit", "cobevt", "llm")
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def hidden_car(detector):
    """A car behind a building, in the ego's frame; and the ego's and a roadside unit's reports."""
    world = encounter("blind crossing", 1)
    for _ in range(26):
        world.traffic.step()
    assert world.sweep(world.agents[0])[1][1] == 0
    (moment,) = perceive([observe(world)[0]], detector, "cloud")
    reports = [
        replace(each, **codec.decode(*codec.encode(each, "cloud"))._asdict())
        for each in moment.features
    ]
    labels = moment.labels_for(0)
    return labels.boxes[labels.ids == 1][0, :2], reports


@pytest.mark.parametrize("name", ["none", *HELPED])
def test_each_method_finds_what_only_the_helper_sees(shipped, hidden_car, name):
    place, (ego, unit) = hidden_car
    method = load_method(name, None, CPU)

    def answer(*reports):
        central = Central(shipped.reasoner, store=store_for(method))
        for report in reports:
            central.store.add(report, ego.stamp)
        return central.answer([("ego", Query(Kind.AT, place))], ego.stamp)[0]

    assert not len(answer(ego).points)
    for crowd in ([unit], [unit, replace(ego, sender="twin"), replace(unit, sender="rsu2")]):
        helped = answer(ego, *crowd)
        assert len(helped.points) == (name != "none") == ("rsu1" in helped.data_age)


def test_attfuse_weights_agents_by_their_likeness_to_the_asker():
    maps = torch.tensor([[2.0, 0, 0, 0], [0, 4, 0, 0]])[:, None, None]
    own = np.exp(2) / (np.exp(2) + 1)
    fused = AttFuse(4)(maps, Senders(torch.zeros(2), torch.zeros(2)))
    np.testing.assert_allclose(fused[0, 0], [2 * own, 4 * (1 - own), 0, 0], rtol=1e-5)


@pytest.mark.parametrize(("sparse", "reached"), [(False, [0, 1]), (True, [0, 3])])
def test_a_window_is_local_and_a_grid_spans_the_map(sparse, reached):
    torch.manual_seed(0)
    attention, maps = WindowAttention(8, 2, 8, joint=True, sparse=sparse), torch.zeros(2, 6, 5, 8)
    torch.nn.init.eye_(attention.out.weight)
    maps[1, 0, 0] = 1
    touched = attention(maps)[0].abs().sum(dim=-1).nonzero().tolist()
    assert touched == [[row, column] for row in reached for column in reached]


def test_late_fusion_keeps_the_surest_box_and_never_the_askers_own_body():
    helper = seen("cav1", 0, at(40, 0, np.pi), car(20.4, 0, score=0.9), car(0, 0))
    fused = LateFusion()(seen("ego", 0, at(), car(20, 0, score=0.5)), [helper])
    np.testing.assert_allclose(fused.detections.boxes[:, 0], [20.4, 40])


def test_a_method_that_needs_points_refuses_boxes_and_survives_an_empty_cloud():
    store = store_for(load_method("early", None, CPU))
    with pytest.raises(RejectedError, match="set `message` to cloud"):
        store.add(seen("ego", 0, at()), 0)
    store.add(seen("ego", 0, at(), car(9, 0), points=np.empty((0, 4), np.float32)), 0)
    assert store.scene(0, "ego").boxes[-1, 0] == found(car(9, 0)).boxes[0, 0]


@pytest.mark.parametrize("name", ["early", "late"])
def test_early_and_late_fusion_run_live(tmp_path, demo_frames, name):
    write_frames(tmp_path / "bag", demo_frames[20:26])  # by now the helper is within radio range
    v2v_llm(
        "replay", tmp_path / "bag", "--fusion", name, "--lock-step", "--record", tmp_path / "out"
    )
    with Bag(tmp_path / "out") as bag:
        results = [each.message().result for each in bag.read(["/ego/plan_status"])]
    used = {source.name for result in results if result.status == "ok" for source in result.sources}
    assert used == {"ego", "cav1"}


def test_train_then_eval_fusion_on_a_bag(tmp_path, capsys):
    for seed in (1, 2):
        world = random_world(seed, 5)
        world.agents = [replace(agent, lidar=coarse(agent.lidar)) for agent in world.agents]
        write_frames(tmp_path / "bags" / str(seed), (frame for frame, _ in record(world, 4.6)))
    runs = str(tmp_path / "runs")
    for part in ("none", "cobevt", "bev_planner"):
        assert (
            main(
                [
                    "train",
                    part,
                    "--data",
                    str(tmp_path / "bags"),
                    "--out",
                    runs,
                    "--steps",
                    "2",
                    "--batch",
                    "2",
                ]
            )
            == 0
        )
    capsys.readouterr()
    options = ["--methods", "none", "cobevt", "llm", "--fusion-weights", runs, "--stride", "10"]
    assert (
        main(
            [
                "eval",
                "fusion",
                str(tmp_path / "bags" / "1"),
                *options,
                "--json",
                "--plot",
                str(tmp_path / "f.png"),
            ]
        )
        == 0
    )
    printed = json.loads(capsys.readouterr().out)
    sent = {
        name: row["bytes"]["value"] for name, row in printed["methods"].items() if "bytes" in row
    }
    assert sent["none"] == 0 < sent["llm"] <= 1398 and sent["cobevt"] > 2 * 32 * 100 * 176
    assert printed["methods"]["cobevt and a BEV planner, no LLM"]["L2 m"]["value"] > 0
    assert printed["bytes"]["llm, decentralised"]["8 vehicles, 1 question each"] == round(
        56 * sent["llm"]
    )
