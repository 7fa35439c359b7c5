import numpy as np
import pytest
from builders import at, car, found, geometry_central, seen, walker
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linear_sum_assignment

from v2v_llm_ros.features.record import Features
from v2v_llm_ros.fusion.motion import Odometer
from v2v_llm_ros.fusion.pairing import pair_up
from v2v_llm_ros.fusion.store import RejectedError, Store
from v2v_llm_ros.reasoning.queries import Kind, Query, Status


def ask_at(central, x, y, now):
    return central.answer([("ego", Query(Kind.AT, np.array([x, y], float)))], now)[0]


@given(arrays(float, (4, 5), elements=st.floats(0, 2)))
def test_pairing_is_as_cheap_as_a_full_assignment(costs):
    partners = pair_up(4, *np.indices(costs.shape).reshape(2, -1), costs.ravel(), 1.0)
    chosen = costs[partners >= 0, partners[partners >= 0]]
    assert (chosen < 1).all() and len(set(partners[partners >= 0])) == len(chosen)
    capped = costs.clip(max=1)
    best = capped[linear_sum_assignment(capped)].sum()
    assert chosen.sum() + 4 - len(chosen) == pytest.approx(best)


def test_a_pose_error_still_gives_one_object_credited_to_both():
    central, true_pose = geometry_central(), at(40, 3, np.pi)
    boxes = seen("cav1", 0, true_pose, car(20, 0)).detections
    central.store.add(seen("ego", 0, at(), car(20, 0)), 0)
    central.store.add(Features("cav1", 0, at(40.3, 3.4, np.pi + np.radians(1)), boxes), 0)
    assert (~central.store.scene(0, "ego").connected).sum() == 1
    assert ask_at(central, 20, 0, 0).seen_by == [["ego", "cav1"]]


def test_a_helper_that_is_off_by_a_metre_is_lined_up():
    central, shared = geometry_central(), [car(15, 5), car(25, -5), car(30, 6)]
    central.store.add(seen("ego", 0, at(), *shared), 0)
    central.store.add(
        Features(
            "cav1", 0, at(40, 1), seen("cav1", 0, at(40, 0), *shared, walker(50, 9)).detections
        ),
        0,
    )
    np.testing.assert_allclose(ask_at(central, 50, 9, 0).points, [[50, 9]], atol=0.2)


def test_late_features_are_moved_to_the_present_and_their_age_is_given():
    central = geometry_central()
    for stamp in np.arange(10) / 10:
        central.store.add(seen("cav1", stamp, at(60, 5), car(20 + 10 * stamp, 0)), stamp)
    central.store.add(seen("ego", 1.4, at()), 1.4)
    answer = ask_at(central, 34, 0, 1.4)
    np.testing.assert_allclose(answer.points, [[34, 0]], atol=0.3)
    assert answer.data_age == pytest.approx({"ego": 0, "cav1": 0.5})


def test_a_backlog_never_replaces_newer_data():
    store = Store()
    store.add(seen("cav1", 9.9, at(1)), 10)
    for features, reason in (
        (seen("cav1", 5.0, at()), "expired"),
        (seen("cav1", 9.5, at()), "out_of_order"),
        (seen("cav1", 11.0, at()), "clock_ahead"),
        (seen("cav1", 10.0, at(), instance=2), "duplicate_name"),
    ):
        with pytest.raises(RejectedError) as refusal:
            store.add(features, 10)
        assert refusal.value.reason == reason
    assert store.sources["cav1"].features.stamp == 9.9
    store.add(seen("cav1", 10.5, at(), instance=2), 10.5)  # it restarted
    assert store.sources["cav1"].features.instance == 2


def test_stale_data_is_never_a_clear_road():
    central = geometry_central()
    central.store.add(seen("cav1", 0, at(30), car(20, 0)), 0)
    central.store.add(seen("ego", 2, at()), 2)
    answer = ask_at(central, 20, 0, 2)
    assert list(answer.data_age) == ["ego"] and not answer.clear and "clear" not in answer.text
    assert ask_at(central, 20, 0, 4).status == Status.STALE


def test_the_ego_keeps_planning_over_a_link_that_loses_most_messages():
    central, rng, used = geometry_central(), np.random.default_rng(0), set()
    for stamp in np.arange(100) / 10:
        central.store.add(seen("ego", stamp, at(5 * stamp)), stamp)
        if (rng.random(145) > 0.01).all():  # 200 KB in packets that are each lost once in a hundred
            central.store.add(seen("cav1", stamp, at(5 * stamp, 20)), stamp)
        plan = central.answer([("ego", Query(Kind.PLAN))], stamp)[0]
        assert (
            plan.status == Status.OK
            and len(plan.points) == 6
            and max(plan.data_age.values()) <= 1.05
        )
        used.add(tuple(plan.data_age))
    assert used == {("ego",), ("ego", "cav1")}


def test_a_track_bridges_a_missed_frame_and_then_ends():
    central = geometry_central()
    for step in range(20):
        central.store.add(seen("ego", step / 10, at(), *[car(20, 0)] * (step < 10)), step / 10)
        if step == 10:
            assert central.store.sources["ego"].tracks.shape[0] == 1
    assert not len(central.store.sources["ego"].tracks)


def test_the_sixty_fifth_sender_is_refused():
    store = Store()
    for number in range(64):
        store.add(Features(f"v{number}", 0, at(), found()), 0)
    with pytest.raises(RejectedError, match="limit of 64"):
        store.add(Features("late", 0, at(), found()), 0)


def test_own_motion_on_a_circle_and_after_a_jump():
    odometer = Odometer()
    for t in np.arange(15) / 10:
        motion = odometer.add(t, at(50 * np.sin(0.2 * t), 50 - 50 * np.cos(0.2 * t), 0.2 * t))
    assert (motion.speed, motion.turn_rate, motion.course, motion.acceleration) == pytest.approx(
        (10, 0.2, 0, 0), abs=0.01
    )
    assert odometer.add(1.5, at(500)) is None


def test_poses_a_microsecond_apart_give_no_speed():
    odometer = Odometer()
    assert odometer.add(0, at()) is None and odometer.add(1e-6, at(0.9)) is None
