import json

import numpy as np
import pytest
from builders import v2v_llm

from v2v_llm_ros.evaluation import closed_loop
from v2v_llm_ros.evaluation.episodes import Outcome, drive
from v2v_llm_ros.planning.paths import TIMES
from v2v_llm_ros.reasoning.routes import Route
from v2v_llm_ros.simulation.controller import Controller, Trajectory
from v2v_llm_ros.simulation.encounters import KINDS, OCCLUSIONS, encounter


def heedless(world, route):
    """Follows the route at the cruising speed, whatever is there."""
    me = world.traffic.states[world.agents[0].actor]
    path = world.traffic.paths[me["route"]]
    places = [
        np.interp(me["along"] + route.speed * TIMES, np.arange(len(path)), axis)
        for axis in path.T[:2]
    ]
    return Trajectory(world.traffic.time + TIMES, np.column_stack(places)), False


@pytest.mark.parametrize("kind", ["pedestrian", "stopped car", "blind crossing"])
def test_a_driver_who_sees_everything_gets_through_where_a_heedless_one_does_not(kind):
    assert not any(drive(encounter(kind, seed), None).collided for seed in range(4))
    assert sum(drive(encounter(kind, seed), heedless).collided for seed in range(4)) >= 2


@pytest.mark.parametrize("kind", OCCLUSIONS)
def test_the_helper_sees_the_hazard_while_the_ego_cannot(kind):
    world, hazard = encounter(kind, 1), {"pedestrian": 2, "blind crossing": 1}.get(kind, 3)
    for _ in range(28):
        world.traffic.step()
    ego, helper = (world.sweep(agent)[1][hazard] for agent in world.agents)
    assert ego < 3 <= helper


def test_the_controller_follows_a_turn_and_stops_when_its_plan_runs_out():
    world = encounter("left turn", 0)
    me = world.traffic.states[0]
    controller, route = Controller(world.traffic, 0), Route(speed=5.0)
    for _ in range(90):
        plan = heedless(world, route)[0]
        controller.step(plan)
        assert np.hypot(*(world.traffic.paths[0, :, :2] - (me["x"], me["y"])).T).min() < 1
    assert me["speed"] == pytest.approx(5, abs=0.3) and me["yaw"] == pytest.approx(
        np.pi / 2, abs=0.1
    )
    for _ in range(45):
        controller.step(plan)
    assert me["speed"] == 0


def test_rates_count_the_occlusions_and_progress_leaves_collisions_out():
    episodes = [
        {
            closed_loop.DRIVER: Outcome(False, 50, 1, 1, 0),
            "alone": Outcome(k in (0, 4), 40 - 30 * (k == 0), 2, 3, 0),
        }
        for k in range(len(KINDS))
    ]
    summary = closed_loop.summarise(episodes)
    assert summary["occlusion_collision_rate"] == {closed_loop.DRIVER: 0, "alone": 0.25}
    assert summary["alone"]["occlusion_progress"] == summary["alone"]["ordinary_progress"] == 0.8
    assert summary["alone"]["collisions"]["merge"] == 1 and "25.0 (" in closed_loop.table(summary)


def test_the_helper_saves_a_collision_in_process_and_over_ros():
    options = ("eval", "closed-loop", "--seed", 0, "--episodes", 1, "--no-unchecked", "--json")
    rates = json.loads(v2v_llm(*options).stdout)["occlusion_collision_rate"]
    assert (rates["alone"], rates["cooperative"]) == (1, 0)
    live = json.loads(v2v_llm(*options, "--ros").stdout)["cooperative"]
    assert live["occlusion_collision_rate"] == 0 and live["occlusion_progress"] > 0.8
