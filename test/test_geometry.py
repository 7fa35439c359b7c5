import numpy as np
import pytest
from builders import at, car, found
from hypothesis import given
from hypothesis import strategies as st

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.evaluation import scores
from v2v_llm_ros.evaluation.average_precision import average_precision, match
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import depth_inside, iou, move_boxes, suppress
from v2v_llm_ros.geometry.pose_buffer import PoseBuffer

SQUARE = np.array([[0, 0, 0, 2, 2, 1, 0.0]])


def test_a_helper_turned_left_puts_its_points_where_they_belong():
    np.testing.assert_allclose(
        poses.move_points(at(10, 0, np.pi / 2), np.array([1.0, 0, 0])), [10, 1, 0], atol=1e-12
    )


@given(st.lists(st.floats(-1.5, 1.5), min_size=6, max_size=6))
def test_a_pose_survives_a_quaternion(six):
    pose = poses.from_euler(six)
    np.testing.assert_allclose(poses.from_quaternion(poses.to_quaternion(pose)), pose, atol=1e-9)


def test_an_unset_quaternion_is_not_the_identity():
    with pytest.raises(InputError, match="unit quaternion"):
        poses.from_quaternion([0] * 7)


def test_iou_of_shifted_and_turned_squares():
    others = np.concatenate(
        [move_boxes(pose, SQUARE) for pose in (at(1), at(yaw=np.pi / 4), at(3))]
    )
    np.testing.assert_allclose(iou(SQUARE, others)[0], [1 / 3, 2**-0.5, 0])


def test_depth_is_signed():
    np.testing.assert_allclose(depth_inside(np.array([[0.5, 0], [3, 0]]), SQUARE)[:, 0], [0.5, -2])


def test_a_suppressed_box_suppresses_nothing():
    assert suppress(found(car(0, 0), car(2.5, 0), car(5, 0)).boxes, 0.15).tolist() == [
        True,
        False,
        True,
    ]


def test_poses_are_interpolated_but_never_guessed():
    buffer = PoseBuffer()
    for stamp, pose in ((1.0, at()), (1.2, at(2, 0, 0.4)), (3.0, at(9))):
        buffer.add(stamp, pose)
    np.testing.assert_allclose(buffer.at(1.05), at(0.5, 0, 0.1), atol=1e-9)
    assert buffer.at(0.9) is None and buffer.at(2.0) is None and buffer.at(3.1) is None
    buffer.add(1.0, at(7))  # the bag looped
    assert buffer.at(1.0)[0, 3] == 7 and buffer.at(1.2) is None


def test_ap_ranks_across_frames_unless_asked_not_to():
    truth = found(car(10, 0)).boxes
    frames = [
        match(found(car(30, 0, score=0.3)), truth[:0], 0.5),
        match(found(car(10, 0, score=0.9)), truth, 0.5),
    ]
    assert average_precision(frames) == average_precision(frames[::-1]) == 1.0
    assert average_precision(frames, per_frame_ranking=True) == 0.5


def test_a_duplicate_is_wrong_and_an_ignored_match_is_neither():
    result = match(
        found(car(10, 0), car(10.2, 0, score=0.7), car(30, 0)),
        found(car(10, 0), car(30, 0)).boxes,
        0.5,
        np.array([False, True]),
    )
    assert result.correct.tolist() == [True, False] and result.positives == 1


def test_a_misplaced_yes_costs_precision_and_recall():
    truth = np.array([[10.0, 0]])
    counts = np.sum(
        [scores.hits(np.array(given).reshape(-1, 2), truth) for given in ([13, 0], [15, 0], [])],
        axis=0,
    )
    np.testing.assert_allclose(scores.precision_recall_f1(counts), [50, 100 / 3, 40])


def test_l2_averages_the_waypoints_up_to_each_second():
    plan = np.column_stack([np.arange(1, 7), np.zeros(6)])
    np.testing.assert_allclose(scores.l2_errors(plan, np.zeros((6, 2))), [1.5, 2.5, 3.5])


def test_the_published_collision_test_misses_a_side_swipe():
    beside = found(car(10, -1.7)).boxes
    assert scores.collides(np.array([10, 0]), 0, beside)
    assert not scores.collides_as_published(np.array([10, 0]), 0, beside)
    assert scores.collides_as_published(np.array([10, -1.7]), 0, beside)


def test_quaternions_agree_with_tf_transformations():
    tf = pytest.importorskip("tf_transformations")
    np.testing.assert_allclose(
        poses.from_euler([0, 0, 0, 0.1, -0.4, 2.0]), tf.euler_matrix(0.1, -0.4, 2.0), atol=1e-12
    )
    turn = tf.quaternion_from_euler(0.1, -0.4, 2.0)
    np.testing.assert_allclose(
        poses.from_quaternion([0, 0, 0, *turn]), tf.quaternion_matrix(turn), atol=1e-12
    )
