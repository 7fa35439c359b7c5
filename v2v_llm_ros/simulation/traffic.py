"""Road users that follow, brake, turn and yield: the intelligent driver model along routes."""

import copy
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from v2v_llm_ros.geometry.boxes import VEHICLE
from v2v_llm_ros.simulation.roads import Route
from v2v_llm_ros.simulation.shapes import Body

STEP = 0.1  # seconds
MAX_BRAKING = 7.0

STATE = np.dtype(
    [
        (name, "f8")
        for name in [
            "along",
            "speed",
            "acceleration",
            "x",
            "y",
            "yaw",
            "length",
            "width",
            "desired",
            "power",
            "headway",
            "cornering",
            "stop_line",
            "green_at",
            "distracted_until",
            "mood",
            "mood_rate",
        ]
    ]
    + [(name, "i8") for name in ("route", "priority", "drives", "steered")]
)


@dataclass(frozen=True)
class Actor:
    """A road user and its temperament. One with no desired speed stays where it is."""

    body: Body
    route: Route
    along: float
    speed: float
    desired: float
    power: float = 1.5  # m/s²
    headway: float = 1.3  # seconds
    cornering: float = 2.2  # sideways m/s²
    mood: float = 0.0  # how far the desired speed wanders, as a share of it
    mood_rate: float = 0.3  # rad/s
    distracted_until: float = 0.0  # seconds; until then it only brakes at the last moment


@njit(cache=True, fastmath=True, inline="always")
def _at(paths, route, along):  # type: ignore[no-untyped-def]
    index = min(max(int(along), 0), paths.shape[1] - 2)
    t, a, b = along - index, paths[route, index], paths[route, index + 1]
    return a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1]), a[2] + min(t, 1) * (b[2] - a[2])


@njit(cache=True, fastmath=True)
def _meeting(paths, me, other, x, y, yaw, horizon):  # type: ignore[no-untyped-def]
    """Room ahead of `me` before it touches `other` standing at x, y, yaw; and their alignment."""
    ahead = max(math.hypot(x - me.x, y - me.y) - other.length / 2 - 2, 1.0)
    while ahead < horizon:
        px, py, heading = _at(paths, me.route, me.along + ahead)
        dx, dy = x - px, y - py
        cos, sin = math.cos(heading), math.sin(heading)
        along, across = abs(math.cos(yaw - heading)), abs(math.sin(yaw - heading))
        half_long = (other.length * along + other.width * across) / 2
        half_wide = (other.length * across + other.width * along) / 2
        forward, margin = dx * cos + dy * sin, 0.15 if other.drives else 0.6
        if (
            abs(forward) < half_long + 1
            and abs(dy * cos - dx * sin) < half_wide + me.width / 2 + margin
        ):
            return ahead + forward - half_long - me.length / 2, math.cos(yaw - heading)
        ahead += max(math.hypot(dx, dy) - other.length / 2 - 4, 1.0)
    return 1e9, 0.0


@njit(cache=True, fastmath=True, inline="always")
def _braking(me, room, leader_speed):  # type: ignore[no-untyped-def]
    closing = me.speed * (me.speed - leader_speed) / (2 * math.sqrt(me.power * 2.0))
    return ((2.0 + max(me.speed * me.headway + closing, 0.0)) / max(room, 0.1)) ** 2


@njit(cache=True, fastmath=True)
def _wanted_acceleration(paths, states, index, time):  # type: ignore[no-untyped-def]
    me = states[index]
    horizon = 15 + 4.5 * me.speed
    desired = me.desired * (1 + me.mood * math.sin(me.mood_rate * time + index))
    for ahead in range(0, int(horizon), 3):
        bend = (
            _at(paths, me.route, me.along + ahead + 4)[2]
            - _at(paths, me.route, me.along + ahead)[2]
        )
        desired = min(desired, math.sqrt(me.cornering * 4 / (abs(bend) + 1e-6) + 1.6 * ahead))
    braking, to_line = 0.0, me.stop_line - me.along - me.length / 2
    if time < me.green_at and me.speed**2 / 8 < to_line < horizon:
        braking = _braking(me, to_line + 1.5, 0.0)
    for j in range(len(states)):
        other = states[j]
        if j == index or math.hypot(other.x - me.x, other.y - me.y) > horizon + 4 * other.speed:
            continue
        room, alignment = _meeting(paths, me, other, other.x, other.y, other.yaw, horizon)
        leader_speed = other.speed * max(alignment, 0.0)
        if room > horizon and other.priority > me.priority and other.speed > 0.3:
            # Yield to someone with the right of way who will be in my path when I get there.
            for wait in (0.6, 1.2, 1.8, 2.4, 3.0, 3.6, 4.2):
                x, y, yaw = _at(paths, other.route, other.along + wait * other.speed)
                found, alignment = _meeting(paths, me, other, x, y, yaw, horizon)
                if found < horizon:
                    arrival = found / max(me.speed, 2.0)
                    if wait - 2.5 < arrival < wait + 3.5 and found > me.speed**2 / 14:
                        room, leader_speed = found, other.speed * max(alignment, 0.0)
                    break
        last_moment = room < 3 + max(me.speed - leader_speed, 0.0) ** 2 / 9
        if room < horizon and (time >= me.distracted_until or last_moment):
            braking = max(braking, _braking(me, room, leader_speed))
    free = max(1 - (me.speed / desired) ** 4, -1.5)
    restless = (
        min(4 * me.mood, 0.5)
        * min(me.speed / 3, 1)
        * math.sin((1.5 - me.mood_rate) * time + index**2)
    )
    return max(me.power * (free - braking) + restless, -MAX_BRAKING)


@njit(cache=True, fastmath=True)
def _advance(paths, states, time, step):  # type: ignore[no-untyped-def]
    for index in range(len(states)):
        me = states[index]
        if me.drives and me.desired > 0 and step > 0 and not me.steered:
            wanted = _wanted_acceleration(paths, states, index, time)
            me.acceleration += (wanted - me.acceleration) * step / (0.3 if wanted < -2.5 else 0.7)
    for me in states:
        if not me.steered:  # a controller moves those that are
            me.speed = max(me.speed + me.acceleration * step, 0.0)
            me.along += me.speed * step
            me.x, me.y, me.yaw = _at(paths, me.route, me.along)


class Traffic:
    def __init__(self, actors: list[Actor]) -> None:
        self.bodies = [actor.body for actor in actors]
        self.steps = 0
        routes = {id(actor.route): actor.route.path for actor in actors}
        longest = max(map(len, routes.values()))
        self.paths = np.stack([_extended(path, longest + 2) for path in routes.values()])
        numbers = {key: number for number, key in enumerate(routes)}
        self.states = np.zeros(len(actors), STATE)
        for state, actor in zip(self.states, actors, strict=True):
            for name in STATE.names or ():
                state[name] = (
                    getattr(actor, name, getattr(actor.route, name, 0)) if name != "route" else 0
                )
            state["route"], state["drives"] = numbers[id(actor.route)], actor.body.kind == VEHICLE
            state["length"], state["width"] = actor.body.size[:2]
        _advance(self.paths, self.states, 0.0, 0.0)

    @property
    def time(self) -> float:
        return self.steps * STEP

    def step(self) -> None:
        _advance(self.paths, self.states, self.time, STEP)
        self.steps += 1

    def route_ahead(self, actor: int, metres: int = 160) -> np.ndarray:
        """(N, 2): the next `metres` of the actor's route."""
        route, along = self.states[["route", "along"]][actor].item()
        path = self.paths[route]
        start = min(max(int(along) - 2, 0), len(path) - 2)
        return _extended(path[start : start + metres], metres + max(int(along) - start, 0))[:, :2]

    def fork(self) -> Self:
        """A copy whose future is its own."""
        forked = copy.copy(self)
        forked.states = self.states.copy()
        return forked


def _extended(path: np.ndarray, length: int) -> np.ndarray:
    """Carries on straight from the end of `path`."""
    step = np.array([np.cos(path[-1, 2]), np.sin(path[-1, 2]), 0])
    return np.concatenate([path, path[-1] + np.arange(1, length - len(path) + 1)[:, None] * step])
