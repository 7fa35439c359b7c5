from dataclasses import replace

import numpy as np
import pytest
from builders import at, car, found, geometry_central, seen, walker
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from v2v_llm_ros.fusion.motion import Motion
from v2v_llm_ros.fusion.viewpoint import Objects
from v2v_llm_ros.perception.scene_map import SceneMap
from v2v_llm_ros.planning import paths
from v2v_llm_ros.planning.safety import MAX_ACCELERATION, Safety, check
from v2v_llm_ros.reasoning.queries import Kind, Query

CRUISING = Motion(10, 0, 0, 0, 0)
STRAIGHT = paths.constant_velocity(CRUISING)


def objects(*rows, velocity=(0, 0)):
    boxes = found(*rows)
    return Objects(
        boxes.boxes,
        np.tile(np.array(velocity, float), (len(boxes), 1)),
        boxes.classes,
        boxes.scores,
    )


def test_the_rollout_with_no_turn_or_acceleration_is_a_straight_line():
    np.testing.assert_allclose(
        paths.rollout(CRUISING), [[5 * k, 0] for k in range(1, 7)], atol=1e-9
    )


@pytest.mark.parametrize(
    "harmless",
    [
        objects(),
        objects(car(15, 3.5)),
        objects(car(15, 0), velocity=(10, 0)),
        objects(car(-8, 0), velocity=(15, 0)),
        objects(car(15, 0, score=0.2)),
    ],
)
def test_a_clear_plan_passes_unchanged(harmless):
    assert check(STRAIGHT, CRUISING, harmless) == (STRAIGHT, Safety.PASSED)


@pytest.mark.parametrize(
    ("hazard", "room"),
    [(objects(car(25, 0)), 20.4), (objects(walker(22, -3), velocity=(0, 1.2)), 19.3)],
)
def test_a_plan_into_something_is_slowed_to_stop_short(hazard, room):
    waypoints, safety = check(STRAIGHT, CRUISING, hazard)
    assert safety == Safety.REPAIRED and 10 < waypoints[-1, 0] < room


def test_a_near_miss_is_repaired_by_moving_over():
    waypoints, safety = check(STRAIGHT, CRUISING, objects(car(25, -1.7)), leeway=0.5)
    assert safety == Safety.REPAIRED and waypoints[-1].tolist() == pytest.approx([30, 0.25])


def test_a_car_already_alongside_stops_the_plan_only_if_it_closes_in():
    assert check(STRAIGHT, CRUISING, objects(car(1, 1.85))).safety == Safety.PASSED
    cutting_in = objects(car(1, 2.4), velocity=(10, -1))
    assert check(STRAIGHT, CRUISING, cutting_in).safety != Safety.PASSED


def test_what_cannot_be_avoided_gives_a_controlled_stop():
    waypoints, safety = check(STRAIGHT, CRUISING, objects(car(8, 0)))
    assert safety == Safety.STOP and waypoints[-1, 0] == pytest.approx(100 / 14)


def test_another_vehicles_plan_replaces_its_forecast():
    waiting = objects(car(22, -8, np.pi / 2))
    pulling_out = np.column_stack([np.full(13, 22), np.linspace(-8, 2, 13)])
    assert check(STRAIGHT, CRUISING, waiting).safety == Safety.PASSED
    assert check(STRAIGHT, CRUISING, waiting, {0: pulling_out}).safety == Safety.REPAIRED


@given(arrays(float, (6, 2), elements=st.floats(-60, 60) | st.floats()), st.floats(0, 35))
def test_whatever_is_proposed_the_result_is_finite_and_drivable(proposal, speed):
    waypoints, _ = check(proposal, Motion(speed, 0, 0, 0, 0), objects(car(30, 1)))
    speeds = np.hypot(*np.diff(waypoints, axis=0, prepend=0).T) / 0.5
    assert np.isfinite(waypoints).all() and waypoints[0, 0] > -0.6
    assert (np.diff(speeds, prepend=speed) / 0.5 <= MAX_ACCELERATION + 0.5).all()


def drive(central, *boxes, speed=8.0, helper=()):
    """A second along x, ending at the origin."""
    for stamp in np.arange(11) / 10:
        place = speed * (stamp - 1)
        central.store.add(seen("ego", stamp, at(place), *boxes), stamp)
        if helper:
            central.store.add(
                seen("cav1", stamp, at(30, 10), *(make(place) for make in helper)), stamp
            )
    return lambda **intent: central.answer([("ego", Query(Kind.PLAN, **intent))], 1.0)[0]


def test_the_shipped_planner_keeps_going_on_a_free_road(central):
    np.testing.assert_allclose(drive(central)().points[-1], [24, 0], atol=2)


def test_the_shipped_planner_brakes_by_itself_for_a_stopped_car(central):
    plan = drive(central, car(22, 0))()
    assert plan.points[-1, 0] < 17 and plan.safety == Safety.PASSED


def test_commands_goals_and_routes_steer(central):
    plan = drive(central)
    assert plan(command="left").points[-1, 1] > 4 and plan(command="right").points[-1, 1] < -4
    assert abs(plan(command="straight").points[-1, 1]) < 0.1
    assert np.diff(plan(command="stop").points[:, 0])[-1] < 0.8
    assert plan(point=np.array([20.0, 4])).points[-1, 1] > 2
    lane = np.array([[-5, 3.5], [100, 3.5]])
    assert plan(path=lane, speed=8.0).points[-1, 1] == pytest.approx(3.5, abs=0.3)


def test_a_helpers_box_of_the_ego_is_no_obstacle():
    central = geometry_central()
    plan = drive(central, helper=[lambda place: car(place + 0.8, 0.3)])()
    notable = central.answer([("ego", Query(Kind.NOTABLE, path=STRAIGHT[:3]))], 1.0)[0]
    assert plan.safety == Safety.PASSED and not len(notable.points)


@pytest.mark.parametrize(("peak", "safety"), [(True, Safety.PASSED), (False, Safety.REPAIRED)])
def test_far_ahead_a_peak_is_reported_but_only_a_box_changes_the_plan(peak, safety):
    central = geometry_central()
    for stamp in (0, 0.1, 0.2):
        ego = seen("ego", stamp, at(30 * stamp), car(86, 0, score=0.55))
        if peak:
            far = SceneMap(np.zeros(360), ego.detections)
            ego = replace(ego, detections=found(), scene_map=far)
        central.store.add(ego, stamp)
    asked = Query(Kind.AT, np.array([80.0, 0])), Query(Kind.PLAN)
    there, plan = central.answer([("ego", query) for query in asked], stamp)
    assert len(there.points) == 1 and plan.safety == safety
