import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from builders import at, car, geometry_central, seen
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import serialize_message
from scipy.optimize import minimize

from v2v_llm_ros.advice.adviser import Adviser
from v2v_llm_ros.cli.main import main
from v2v_llm_ros.coalition.admm import onto_capped_simplex
from v2v_llm_ros.coalition.beacon import beacon_of
from v2v_llm_ros.coalition.link import Link
from v2v_llm_ros.coalition.powers import POWERS
from v2v_llm_ros.coalition.selector import Selector
from v2v_llm_ros.coalition.solvers import JOINT, SELECTIONS, solve
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.evaluation import coalition_report, situations, solver_study
from v2v_llm_ros.evaluation.coalition_study import study_clip
from v2v_llm_ros.evaluation.moments import Moment
from v2v_llm_ros.features.record import Role
from v2v_llm_ros.fusion.store import Store
from v2v_llm_ros.geometry.boxes import Labels
from v2v_llm_ros.nodes import messages
from v2v_llm_ros.planning.pilot import Intent
from v2v_llm_ros.settings import AdviceSettings, AnswererSettings, CoalitionSettings

CONSTANTS = {
    "k": 2,
    "p_max": 1.0,
    "p_total": 1.5,
    "c": 1e-4,
    "eta": 2.0,
    "w_diversity": 0.5,
    "w_throughput": 0.5,
}


def helper(name, embedding=(1, 0), **more):
    return {"id": name, "embedding": embedding, "distance": 40, "rate": 3, "payload": 2, **more}


@pytest.fixture
def command(tmp_path, capsys):
    def run(helpers, *options, **changes):
        case = {**CONSTANTS, "helpers": helpers, **changes}
        (tmp_path / "case.json").write_text(json.dumps(case), "utf-8-sig")
        failed = main(["coalition", str(tmp_path / "case.json"), *options])
        printed = capsys.readouterr()
        return printed.err if failed else json.loads(printed.out)

    return run


def test_the_value_is_the_stated_one(command):
    found = command([helper("a"), helper("b", (1, 1)), helper("twin")], "--power", "equal")
    through = np.exp(-1e-4 * 40**2 / 0.75)
    network = 0.5 * 3 * through - 0.5 * 0.75 * (2 / 3) / through
    assert "b" in found["members"] and found["power"] == pytest.approx([0.75, 0.75])
    assert found["value"] == pytest.approx(0.5 * np.log(0.5) + 0.5 * network, abs=1e-5)


@pytest.mark.parametrize("solver", [*JOINT, *SELECTIONS])
@pytest.mark.parametrize(
    ("helpers", "members"),
    [
        ([], 0),
        ([helper("a")], 1),
        ([helper(name) for name in "abc"], 2),
        ([helper(name, (0, 0), distance=0) for name in "abc"], 2),
        ([helper("a", (1e300, 1e300)), helper("mute", rate=0), helper("far", distance=1e9)], 1),
    ],
)
def test_degenerate_cases_get_a_finite_answer(command, solver, helpers, members):
    found = command(helpers, "--solver", solver)
    assert len(set(found["members"]) - {"mute", "far"}) == len(found["power"]) == members
    assert np.isfinite(found["value"]) and all(0 < power <= 1 for power in found["power"])


@pytest.mark.parametrize(
    ("helpers", "changes", "field"),
    [
        ([], {"k": None}, "`k`"),
        ([], {"p_max": 0}, "`p_max`"),
        ([], {"w_diversity": 1.5}, "`w_diversity`"),
        ([helper("a", distance=-1)], {}, "`helpers.0.distance`"),
        ([helper("a", rate=float("nan"))], {}, "`helpers.0.rate`"),
        ([helper("a"), helper("a")], {}, "`helpers.1.id`"),
        ([helper("a"), helper("b", (1, 2, 3))], {}, "`helpers.1.embedding`"),
    ],
)
def test_a_malformed_case_names_the_field(command, helpers, changes, field):
    assert field in command(helpers, **changes)


@pytest.mark.parametrize("seed", range(4))
def test_the_default_and_exhaustive_search_match_an_independent_optimum(seed):
    case = solver_study.random_case(seed, 7, 3)

    def best_value(members):
        members = np.array(members)
        limit = {"type": "ineq", "fun": lambda p: case.p_total - p.sum()}
        start, bounds = np.full(3, case.p_total / 3), [(0.02, 1)] * 3
        found = minimize(
            lambda p: -case.coalition(members, p).value, start, bounds=bounds, constraints=limit
        )
        return case.coalition(members, case.feasible(found.x)).value

    optimum = max(map(best_value, combinations(range(7), 3)))
    assert solve(case).value == pytest.approx(optimum, abs=1e-4)
    assert solve(case, "exhaustive").value == pytest.approx(optimum, abs=1e-4)


def test_the_default_closes_the_gap_and_beats_every_baseline():
    rows = solver_study.against_the_optimum([solver_study.random_case(seed) for seed in range(20)])
    assert rows["beam"]["gap closed %"] >= 99.5
    assert all(rows[name]["value"] < rows["admm, then best powers"]["value"] for name in SELECTIONS)


@given(
    st.integers(0, 10**6),
    st.integers(1, 9),
    st.floats(0.02, 20),
    st.floats(0, 1),
    st.sampled_from([*POWERS]),
)
def test_no_power_limit_is_ever_broken(seed, k, budget, w_throughput, power):
    case = replace(solver_study.random_case(seed, 8, k), p_total=budget, w_throughput=w_throughput)
    for found in (solve(case, power=power), solve(case, "admm")):
        assert (found.power > 0).all() and (found.power <= 1).all() and found.power.sum() <= budget
        assert len(set(found.members)) == min(k, len(case.alive())) and np.isfinite(found.value)


def test_the_capped_simplex():
    np.testing.assert_allclose(
        onto_capped_simplex(np.array([5, 0.6, 0.2, -3]), 2), [1, 0.7, 0.3, 0]
    )


def lends(name, stamp, *boxes, place=(10, 10, 1.0)):
    return seen(name, stamp, at(*place), *boxes, role=Role.HELPER)


def test_a_beacon_fits_200_bytes_and_places_objects_in_the_shared_frame():
    crowd = lends("v" * 32, 5, *(car(20 + k / 10, -4) for k in range(200)))
    message = messages.from_beacon(beacon_of(crowd, 1.6, 0.1))
    assert len(serialize_message(message)) <= 200
    np.testing.assert_allclose(messages.to_beacon(message).objects()[0], [20, -4], atol=0.4)
    for field, value in (("version", 9), ("x", np.nan), ("rate", -1.0), ("embedding", [1, 2, 3])):
        damaged = messages.from_beacon(beacon_of(crowd, 1.6, 0.1))
        setattr(damaged, field, value)
        with pytest.raises(InputError):
            messages.to_beacon(damaged)


def coalitions(views, seconds, size=2, mute=()):
    """The members after each choice. `views` gives the helpers' boxes at each time."""
    selector, store, history = Selector(CoalitionSettings(coalition_size=size)), Store(), []
    for now in np.arange(0, seconds, 0.2):
        store.add(seen("ego", now, at(), car(10, 3), car(15, -3)), now)
        for name, boxes in views(now).items():
            selector.hear(beacon_of(lends(name, now, *boxes), 1.6, 0.1), now)
            if selector.power_of(name) and name not in mute:
                store.add(lends(name, now, *boxes), now)
        history.append("".join(selector.choose(store, "ego", Intent(), now).powers))
    return history


def test_helpers_that_see_what_the_planner_or_another_member_sees_are_worth_little():
    hidden = [car(18, 3), car(12, -6)]
    views = {
        "a": [car(10, 3), car(15, -3)],
        "b": hidden,
        "c": hidden,
        "d": [car(6, 6)],
        "e": [car(-30, 0)] * 3,
    }
    assert set(coalitions(lambda _: views, 2)) <= {"bd", "cd"}
    assert set(coalitions(lambda _: views, 1, size=0)) == {"abcde"}


def test_membership_does_not_flap_but_follows_joins_and_departures():
    def views(now):
        flicker = round(now / 0.2) % 2
        present = {
            "a": [car(18, 3), *[car(6, 6)] * flicker],
            "b": [car(18, 3), *[car(6, -6)] * (1 - flicker)],
        }
        return present | (
            {"c": [car(18, 3), car(12, -6), car(6, 6), car(6, -6)]} if 3.9 < now < 5.9 else {}
        )

    history = coalitions(views, 8, size=1)
    assert len(set(history[5:20])) == 1 and set(history[24:30]) == {"c"} and "c" not in history[33:]


def test_a_member_whose_features_never_come_gives_way():
    history = coalitions(lambda _: {"a": [car(18, 3)], "b": []}, 4, size=1, mute="a")
    assert history[0] == "a" and set(history[10:]) == {"b"}


def test_the_link_loses_by_distance_and_power_and_delays_by_rate():
    def delivered(distance, power):
        link = Link(CoalitionSettings(link_c=1e-4))
        return np.mean(
            [
                link.send(k, "a", 1000, distance, power, 1.6, k) and link.arrived(k + 1) == [k]
                for k in range(1500)
            ]
        )

    assert [delivered(100, 1), delivered(100, 0.5), delivered(0, 1)] == pytest.approx(
        np.exp([-1, -2, 0]), abs=0.04
    )
    link = Link(CoalitionSettings())
    assert link.send("map", "a", 200_000, 0, 1, 1.6, 0) and not link.send(
        "next", "a", 100, 0, 1, 1.6, 0.1
    )
    assert link.arrived(1.0) == [] and link.arrived(1.02) == ["map"]


def test_a_recorded_clips_truth_comes_from_its_own_future():
    """The ego drives at 10 m/s, and stops short of a car that only its helper detects."""
    labels = Labels(np.array([car(60, 0)[:7]], float), np.array([1]), np.array([0]))
    moments = [
        Moment(
            k / 10, [seen("ego", k / 10, at(min(k, 50))), lends("cav1", k / 10, car(60, 0))], labels
        )
        for k in range(85)
    ]
    ego = next(situations.recorded(moments))
    actions = [ego.truths[frame].opinion.action for frame in (10, 20, 40)]
    assert actions == ["proceed", "slow", "stop"] and len(ego.truths[20].hidden) == 1
    adviser = Adviser(AdviceSettings(advice_timeout=0), AnswererSettings())
    rows = study_clip(moments, [ego], geometry_central().reasoner, adviser, CoalitionSettings(), 0)
    helped, alone = rows["ours, rules only"], rows["no helpers, rules only"]
    assert helped.sums["found"] == helped.sums["hidden"] > alone.sums["found"] == 0
    assert not np.tril(helped.actions, -1).any() and not alone.actions[:, 1:].any()


def test_eval_coalition_prints_every_table(tmp_path, capsys):
    options = [
        "--cases",
        "2",
        "--clips",
        "1",
        "--seed",
        "3",
        "--advice-timeout",
        "0",
        "--answerer",
        "geometry",
    ]
    assert main(["eval", "coalition", *options, "--json", "--plot", str(tmp_path / "f.png")]) == 0
    tables = json.loads(capsys.readouterr().out)
    chosen = {
        name: row["hidden hazards found %"]["value"]
        for name, row in tables["The choice of helpers"].items()
    }
    assert chosen["ours"] > chosen["no helpers"] + 20 and len(tables) == 7
    assert tables["Tables III and IV: advice"]["always stop"]["over-conservatism %"]["value"] == 100
    assert (tmp_path / "f.png").stat().st_size and "Figure 3" in coalition_report.text(tables)
