"""Clips with five helpers, and the truth that the coalition study is scored against.

The truth comes from what really happens next, not from any rule that the product uses.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from v2v_llm_ros.advice.opinion import ACTIONS, Opinion
from v2v_llm_ros.advice.summary import directions_of
from v2v_llm_ros.datasets.clips import FRAME_PERIOD
from v2v_llm_ros.evaluation.moments import Moment, perceive
from v2v_llm_ros.evaluation.questions import future_positions
from v2v_llm_ros.evaluation.scores import touched_by_car
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import Labels, depth_inside, move_boxes
from v2v_llm_ros.perception.detector import Detector
from v2v_llm_ros.planning.curve import Curve
from v2v_llm_ros.reasoning.queries import DIRECTIONS
from v2v_llm_ros.reasoning.regions import OWN_RADIUS, Corridor
from v2v_llm_ros.reasoning.routes import Route
from v2v_llm_ros.simulation.encounters import OCCLUSIONS, encounter
from v2v_llm_ros.simulation.recording import record
from v2v_llm_ros.simulation.scenarios import random_world

HELPERS, ASKERS = 5, 3
SECONDS, FIRST, STRIDE = 6.0, 10, 5  # of a simulated clip; and the frames that are asked about
STOP_WITHIN, SLOW_WITHIN = 2.0, 4.0  # seconds
AHEAD = round(SLOW_WITHIN / FRAME_PERIOD)
LEAST_REACH = 15.0  # metres of route along which hazards count, even for a vehicle that stands
FOUND_WITHIN = 0.5  # metres outside a true box at which a detection's centre still finds it


class Truth(NamedTuple):
    opinion: Opinion
    hidden: np.ndarray  # (N, 7): the hazards that the asker does not detect, in its frame


@dataclass(frozen=True)
class Situation:
    """One asker in one clip."""

    asker: int
    route: Route
    truths: dict[int, Truth]  # by frame


def finds(places: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Whether each box has one of the places on it."""
    return depth_inside(places, boxes).max(axis=0, initial=-np.inf) > -FOUND_WITHIN


def _truth(moment: Moment, asker: int, route: Route, speed: float, futures: list[Labels]) -> Truth:
    """`futures` holds the others in the map: now, and in each of the next AHEAD frames."""
    own = moment.features[asker]
    assert own.pose is not None
    from_map, points = poses.inverse(own.pose), route.query(own.pose).path
    reach = max(speed * SLOW_WITHIN, LEAST_REACH)
    path = Curve.through(np.empty((0, 2)) if points is None else points[2:], reach, 0.0)
    stations = speed * FRAME_PERIOD * np.arange(len(futures))
    places = path.place(stations)
    now, touched = futures[0].moved(from_map), dict[int, float]()
    for step, (place, yaw, later) in enumerate(
        zip(places, path.locate(places)[2], futures, strict=True)
    ):
        hit = touched_by_car(place, yaw, move_boxes(from_map, later.boxes))
        touched = dict.fromkeys(later.ids[hit].tolist(), step * FRAME_PERIOD) | touched
    soonest, threats = min(touched.values(), default=np.inf), np.isin(now.ids, [*touched])
    hazards = [[*DIRECTIONS][k] for k in np.unique(directions_of(now.boxes[threats, :2]))]
    action = ACTIONS[(soonest < SLOW_WITHIN) + (soonest < STOP_WITHIN)]
    near = now.boxes[threats | (Corridor(path.points).margins(now.boxes).min(axis=1) >= 0)]
    opinion = Opinion.model_validate({"hazards": hazards, "action": action})
    return Truth(opinion, near[~finds(own.detections.boxes, near)])


def simulated(seed: int, detector: Detector) -> tuple[list[Moment], list[Situation]]:
    """One clip in three has a hidden hazard, which the ego's driver notices late."""
    if seed % 3:
        world = random_world(seed, SECONDS, 1 + HELPERS)
    else:
        world = encounter([*OCCLUSIONS][seed // 3 % len(OCCLUSIONS)], seed, HELPERS)
        world.traffic.states["distracted_until"][0] = np.inf
    traffic, moments = world.traffic, list[Moment]()
    actors = [agent.actor for agent in world.agents[:ASKERS] if agent.actor is not None]
    situations = [
        Situation(k, Route(traffic.route_ahead(a, 400)), {}) for k, a in enumerate(actors)
    ]
    for index, (frame, _) in enumerate(record(world, SECONDS)):
        moments += perceive([frame], detector)
        if index < FIRST or index % STRIDE:
            continue
        for actor, situation in zip(actors, situations, strict=True):
            fork, futures = traffic.fork(), []
            steady = fork.states[actor]
            steady["desired"] = steady["acceleration"] = 0  # it keeps its speed
            for _ in range(AHEAD):
                labels = world.labels(fork)
                futures.append(labels[labels.ids != actor])
                fork.step()
            speed = traffic.states["speed"][actor]
            situation.truths[index] = _truth(
                moments[-1], situation.asker, situation.route, speed, futures
            )
    return moments, situations


def recorded(moments: list[Moment]) -> Iterator[Situation]:
    """The route is the one that the vehicle drove, and the others' future is the recorded one."""
    for asker in range(min(ASKERS, *(len(moment.features) for moment in moments))):
        frames = range(FIRST, len(moments) - AHEAD, STRIDE)
        if not frames or future_positions(moments, 0, asker) is None:
            continue
        track = np.array([moment.features[asker].pose for moment in moments])
        driven = np.cumsum([0, *np.hypot(*np.diff(track[:, :2, 3], axis=0).T)])
        onward = track[-1, :2, 3] + np.arange(1, 100)[:, None] * track[-1, :2, 0]
        route = Route(
            np.vstack([track[np.unique(driven.astype(int), return_index=True)[1], :2, 3], onward])
        )
        others = [
            m.labels[np.hypot(*(m.labels.boxes[:, :2] - pose[:2, 3]).T) > OWN_RADIUS]
            for m, pose in zip(moments, track, strict=True)
        ]
        speeds = np.gradient(driven, FRAME_PERIOD)
        truths = {
            k: _truth(moments[k], asker, route, speeds[k], others[k : k + AHEAD]) for k in frames
        }
        yield Situation(asker, route, truths)
