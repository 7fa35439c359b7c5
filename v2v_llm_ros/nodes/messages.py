"""Converts between the pipeline's records and ROS messages.

Every number becomes a Python float here: rclpy aborts on an int or a NumPy float32.
"""

import array
from collections.abc import Iterable
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from nav_msgs.msg import Path
from std_msgs.msg import Header

from v2v_llm_ros import limits
from v2v_llm_ros.advice.opinion import Advice
from v2v_llm_ros.coalition import beacon
from v2v_llm_ros.coalition.selector import Membership
from v2v_llm_ros.datasets.message_fields import pose_of, seconds, split_stamp
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.features import codec
from v2v_llm_ros.features.record import Features, Role
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.msg import Beacon, Coalition, SceneFeatures, Sighting, Source
from v2v_llm_ros.planning.paths import TIMES
from v2v_llm_ros.reasoning.queries import Answer


def header(stamp: float, frame: str) -> Header:
    return Header(stamp=Time(**split_stamp(stamp)), frame_id=frame)


def point(values: Iterable[float]) -> Point:
    """From two or three numbers."""
    return Point(**dict(zip("xyz", map(float, values), strict=False)))


def places(points: Iterable[Point]) -> np.ndarray:
    return np.reshape([(each.x, each.y) for each in points], (-1, 2))


def _pose(values: np.ndarray) -> Pose:
    turn = Quaternion(**dict(zip("xyzw", map(float, values[3:]), strict=True)))
    return Pose(position=point(values[:3]), orientation=turn)


def pose(matrix: np.ndarray) -> Pose:
    return _pose(poses.to_quaternion(matrix))


def from_features(features: Features, frame: str, preset: str = "compact") -> SceneFeatures:
    assert features.pose is not None
    encoding, payload = codec.encode(features, preset)
    return SceneFeatures(
        header=header(features.stamp, frame),
        sender=features.sender,
        role=int(features.role),
        pose=pose(features.pose),
        encoding=encoding,
        payload=array.array("B", payload),
    )


def _check_sender(message: Any) -> None:
    if not limits.NAME.fullmatch(message.sender) or message.role > max(Role):
        raise InputError(f"the sender {message.sender[:40]!r} has an invalid name or role")


def to_features(message: Any, frame: str) -> Features:
    _check_sender(message)
    if message.header.frame_id != frame:
        raise InputError(
            f"{message.sender}'s pose is in {message.header.frame_id[:40]!r}, not in the "
            f"map_frame {frame!r}"
        )
    payload = codec.decode(message.encoding, bytes(message.payload))
    return Features(
        message.sender,
        seconds(message.header.stamp),
        pose_of(message),
        role=Role(message.role),
        **payload._asdict(),
    )


def from_beacon(given: beacon.Beacon) -> Beacon:
    return Beacon(
        stamp=Time(**split_stamp(given.stamp)),
        sender=given.sender,
        role=int(given.role),
        version=beacon.VERSION,
        x=float(given.place[0]),
        y=float(given.place[1]),
        rate=float(given.rate),
        payload=float(given.payload),
        embedding=array.array("B", given.embedding),
    )


def to_beacon(message: Any) -> beacon.Beacon:
    _check_sender(message)
    if message.version != beacon.VERSION:
        raise InputError(f"{message.sender}'s beacon has the unknown version {message.version}")
    return beacon.Beacon(
        message.sender,
        seconds(message.stamp),
        Role(message.role),
        np.array([message.x, message.y]),
        message.rate,
        message.payload,
        bytes(message.embedding),
    )


def from_membership(head: Header, planner: str, chosen: Membership) -> Coalition:
    members, powers = list(chosen.powers), list(chosen.powers.values())
    value = float(max(chosen.value, -1e30))  # within single precision
    return Coalition(header=head, planner=planner, members=members, powers=powers, value=value)


def fill_answer(target: Any, answer: Answer) -> Any:
    """`target` is an Answer message, or the response of Ask or Advise."""
    target.status, target.answer = str(answer.status), answer.text
    target.sources = [Source(name=name, age=float(age)) for name, age in answer.data_age.items()]
    target.data_age = float(max(answer.data_age.values(), default=0))
    if hasattr(target, "action"):  # until `fill_advice` says otherwise
        target.action, target.risk, target.decided_by = "stop", 1.0, "rules"
        return target
    target.clear = answer.clear
    target.points = [point(place) for place in answer.points]
    target.seen_by = [
        Sighting(vehicles=names, confidence=float(sure))
        for names, sure in zip(answer.seen_by, answer.confidences, strict=True)
    ]
    target.safety = str(answer.safety or "")
    return target


def fill_advice(target: Any, advice: Advice) -> None:
    target.action, target.hazards = advice.opinion.action, list(advice.opinion.hazards)
    target.risk, target.decided_by, target.llm_status = float(advice.risk), *advice[2:]


def path(head: Header, start: float, origin: np.ndarray, waypoints: np.ndarray) -> Path:
    """A plan made at time `start` in the frame `origin`. Each pose faces the way it is reached."""
    yaw, stamped = poses.heading(origin), []
    line = poses.move_points(origin, np.vstack([[0, 0], waypoints]))
    for before, place, offset in zip(line[:-1], line[1:], TIMES, strict=True):
        if np.hypot(*(place - before)[:2]) > 0.1:
            yaw = np.arctan2(place[1] - before[1], place[0] - before[0])
        placed = _pose(np.array([*place, 0, 0, np.sin(yaw / 2), np.cos(yaw / 2)]))
        stamped.append(PoseStamped(header=header(start + offset, head.frame_id), pose=placed))
    return Path(header=head, poses=stamped)
