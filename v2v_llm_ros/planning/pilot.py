"""From a plan request to checked waypoints, for any number of vehicles at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from v2v_llm_ros.fusion.motion import Motion
from v2v_llm_ros.fusion.viewpoint import Objects, Viewpoint
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.planning import paths, safety
from v2v_llm_ros.planning.curve import Curve
from v2v_llm_ros.planning.paths import WAYPOINT_STEP, WAYPOINTS
from v2v_llm_ros.planning.safety import Checked, Safety

GENTLE_BRAKING = 2.5  # m/s², for the stop command
SLOWEST_CRUISE = 5.0  # m/s, for a goal or a command that comes with no speed
CORRIDOR = 6.0  # metres from the path beyond which a standing object cannot matter
LEEWAY = (0.5, 2.0)  # metres that a repair may leave a given route, and a guessed one
_SIDES = {"left": 1, "straight": 0, "right": -1}


@dataclass(frozen=True)
class Intent:
    """Where a vehicle wants to go, in its own frame. With nothing set, it carries on."""

    goal: np.ndarray | None = None
    route: np.ndarray | None = None
    command: str | None = None
    speed: float | None = None


class Brief(NamedTuple):
    """What a planner works from."""

    path: Curve
    motion: Motion
    objects: Objects
    cruise: float | None  # None when the path is only where the vehicle is coasting


Propose = Callable[[Sequence[Brief]], list[np.ndarray]]


def propose_rollout(briefs: Sequence[Brief]) -> list[np.ndarray]:
    """The kinematic baseline. It ignores the objects."""
    return [b.path.place(np.cumsum(paths.rollout_speeds(b.motion)) * WAYPOINT_STEP) for b in briefs]


def intended_path(motion: Motion, intent: Intent) -> Curve:
    if intent.route is not None and len(intent.route) > 1:
        return paths.path_along_route(motion, intent.route)
    goal = intent.goal if intent.route is None else intent.route[0]
    if goal is not None:
        return paths.path_to_goal(motion, goal)
    if intent.command in _SIDES:
        return paths.turning_path(motion, _SIDES[intent.command])
    return paths.coasting_path(motion)


def make_brief(motion: Motion, objects: Objects, intent: Intent) -> Brief:
    coasting = intent.route is None and intent.goal is None and intent.command not in _SIDES
    cruise = None if coasting else intent.speed or max(motion.speed, SLOWEST_CRUISE)
    return Brief(intended_path(motion, intent), motion, objects, cruise)


def brief_from(view: Viewpoint, motion: Motion, intent: Intent) -> tuple[Brief, np.ndarray]:
    """With only the objects that could come near the path; and their indices.

    A far peak is left out: it is too rough to tell one lane from the next.
    """
    brief, objects = make_brief(motion, view.objects, intent), view.objects
    (x, y), halves = objects.boxes.T[:2], objects.boxes[:, 3] / 2
    travel = 4 * np.sqrt(objects.velocities[:, 0] ** 2 + objects.velocities[:, 1] ** 2) + halves
    within = x * x + y * y < (paths.look_ahead(motion) + travel) ** 2
    nearby = np.flatnonzero(within & ~(view.is_asker | view.scene.rough) & (objects.real > 0.1))
    station, offset, _ = brief.path.locate(objects.boxes[nearby, :2])
    reachable = np.abs(offset) < CORRIDOR + travel[nearby]
    nearby = nearby[reachable & (station > -CORRIDOR - halves[nearby])]
    return brief._replace(objects=objects[nearby]), nearby


def _futures(
    view: Viewpoint, nearby: np.ndarray, made: dict[int, np.ndarray]
) -> dict[int, np.ndarray]:
    """The plans of those `nearby` that have one, by row, in the asker's frame."""
    known = {row: made[index] for row, index in enumerate(nearby.tolist()) if index in made}
    places = np.reshape([*known.values()], (-1, len(safety.CHECK_TIMES), 3))
    return dict(zip(known, poses.move_points(view.from_scene, places)[..., :2], strict=True))


class Pilot:
    def __init__(self, propose: Propose = propose_rollout, check: bool = True) -> None:
        self.propose, self.check = propose, check

    def plan(
        self, requests: Sequence[tuple[Viewpoint, Intent]], made: dict[int, np.ndarray]
    ) -> list[Checked]:
        """`made` holds the futures of this scene's earlier plans by object, and gains these."""
        plans = [Checked(np.zeros((WAYPOINTS, 2)), Safety.STOP)] * len(requests)
        jobs = []
        for slot, (view, intent) in enumerate(requests):
            if motion := view.agent.source.motion:
                jobs.append((slot, *brief_from(view, motion, intent)))
        proposals = self.propose([brief for _, brief, _ in jobs]) if jobs else []
        for (slot, brief, nearby), waypoints in zip(jobs, proposals, strict=True):
            view, intent = requests[slot]
            if intent.command == "stop":
                speed = paths.present_speed(brief.motion)
                waypoints = brief.path.place(
                    safety.braking_stations(speed, max(GENTLE_BRAKING, min(speed / 2.5, 5)))
                )
            plans[slot] = Checked(waypoints, Safety.UNCHECKED)
            if self.check:
                others = _futures(view, nearby, made)
                plans[slot] = safety.check(
                    waypoints, brief.motion, brief.objects, others, LEEWAY[brief.cruise is None]
                )
            if view.agent.body is not None:
                future = safety.between_waypoints(plans[slot].waypoints)
                made.setdefault(view.agent.body, poses.move_points(view.pose, future))
        return plans
