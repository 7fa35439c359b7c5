"""Builds V2V-QA's five kinds of question, with their true answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from v2v_llm_ros.evaluation.moments import Moment
from v2v_llm_ros.features.record import Role
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import Detections, depth_inside
from v2v_llm_ros.planning.paths import WAYPOINTS
from v2v_llm_ros.reasoning.queries import DIRECTIONS, Kind, Query
from v2v_llm_ros.reasoning.regions import MAX_NOTABLE, OWN_RADIUS, Corridor, Region, Sector

FRAMES_AHEAD, FRAME_STRIDE = 30, 5
BEYOND = 5.0  # metres past each of the ego's detections, where Q1 also asks
NEGATIVES_KEPT = {2: 17859 / 70253, 3: 7197 / 19991}


@dataclass(frozen=True)
class Question:
    number: int  # 1 to 5
    frame: int  # within its clip
    asker: int  # index into the frame's agents
    query: Query
    truth: np.ndarray  # (N, 2) in the asker's frame: objects, or six waypoints
    reference: np.ndarray | None = None  # (2,): the object that Q2 or Q3 looks behind


def detections_for_ego(moment: Moment, agent: int) -> Detections:
    ego, other = moment.features[0], moment.features[agent]
    return other.detections.moved(poses.between(other.pose, ego.pose))


def _inside(region: Region, boxes: np.ndarray, most: int) -> np.ndarray:
    boxes = boxes[region.margins(boxes).min(axis=1, initial=np.inf) >= 0]
    return boxes[np.argsort(region.ranks(boxes), kind="stable")[:most], :2]


def _grounding(frame: int, moment: Moment, rng: Random, as_published: bool) -> Iterator[Question]:
    truth = moment.labels_for(0).boxes
    found = [detections_for_ego(moment, agent).boxes for agent in range(len(moment.features))]
    own, distance = found[0], np.hypot(*found[0].T[:2])
    beyond = own[:, :2] * (1 + BEYOND / np.maximum(distance, 1e-6))[:, None]
    points = np.concatenate([truth[:, :2], *(boxes[:, :2] for boxes in found), beyond])
    for point, depths in zip(points, depth_inside(points, truth), strict=True):
        yield Question(1, frame, 0, Query(Kind.AT, point.round(1)), truth[depths >= 0][:1, :2])
    references = [(2, Query(Kind.BEHIND, box[:2].round(1)), box) for box in own]
    for direction in DIRECTIONS:
        there = Sector.towards(direction).margins(own)[:, 0] >= 0
        if there.any():
            references.append(
                (3, Query(Kind.BEHIND, direction=direction), own[there][distance[there].argmin()])
            )
    for number, query, box in references:
        shadow = Sector.shadow_of(box)
        # The authors' generator misses +y where a shadow straddles the rear axis.
        straddles = as_published and abs(shadow.middle) + shadow.half_angle > np.pi
        answer = _inside(shadow, truth[truth[:, 1] <= 0] if straddles else truth, 1)
        if len(answer) or rng.random() < NEGATIVES_KEPT[number]:
            yield Question(number, frame, 0, query, answer, box[:2])


def future_positions(moments: Sequence[Moment], frame: int, agent: int) -> np.ndarray | None:
    """(FRAMES_AHEAD, 2) in the agent's present frame; None where the clip does not have them."""
    now = moments[frame].features[agent]
    later = moments[frame + 1 : frame + 1 + FRAMES_AHEAD]
    places = [
        f.pose[:3, 3]
        for m in later
        for f in m.features
        if f.sender == now.sender and f.pose is not None
    ]
    if now.pose is None or now.role == Role.ROADSIDE or len(places) < FRAMES_AHEAD:
        return None
    return poses.move_points(poses.inverse(now.pose), np.array(places))[:, :2]


def notable_objects(boxes: np.ndarray, positions: np.ndarray) -> np.ndarray:
    nearest = _inside(Corridor(positions), boxes[np.hypot(*boxes.T[:2]) > OWN_RADIUS], MAX_NOTABLE)
    return nearest[np.argsort(np.hypot(*nearest.T))]


def questions_at(
    moments: Sequence[Moment], frame: int, rng: Random, as_published: bool = False
) -> Iterator[Question]:
    """The ego asks Q1 to Q3. Every vehicle with three more seconds of poses asks Q4 and Q5."""
    moment = moments[frame]
    yield from _grounding(frame, moment, rng, as_published)
    for agent in range(len(moment.features)):
        positions = future_positions(moments, frame, agent)
        if positions is not None:
            waypoints = positions[FRAME_STRIDE - 1 :: FRAME_STRIDE][:WAYPOINTS]
            notable = notable_objects(moment.labels_for(agent).boxes, positions)
            yield Question(4, frame, agent, Query(Kind.NOTABLE, path=waypoints.round(1)), notable)
            yield Question(5, frame, agent, Query(Kind.PLAN), waypoints)


def make_questions(moments: Sequence[Moment], as_published: bool = False) -> list[list[Question]]:
    """A list for each frame."""
    rng = Random(0)
    return [list(questions_at(moments, frame, rng, as_published)) for frame in range(len(moments))]
