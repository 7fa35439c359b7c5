"""The closed-loop suite's worlds. In the first four kinds the hazard is hidden from the ego.

Each is laid out along x, with the conflict near the origin. The hazard is timed to meet a driver
who does not know of it, give or take half a second, and it brakes only at the last moment.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random

import numpy as np

from v2v_llm_ros.simulation import shapes
from v2v_llm_ros.simulation.lidar import random_lidar
from v2v_llm_ros.simulation.roads import Layout, Road, Route, resample, shifted, turn
from v2v_llm_ros.simulation.scenarios import random_world
from v2v_llm_ros.simulation.scenery import Parked, Scenery, make_terrain
from v2v_llm_ros.simulation.shapes import Solid
from v2v_llm_ros.simulation.traffic import STEP, Actor, Traffic
from v2v_llm_ros.simulation.world import Agent, World

SECONDS = 7.0  # of an episode
REACH = 200  # metres of road each side of the origin
MEETING = (3.8, 4.6)  # seconds into the episode


@dataclass
class _Plot:
    roads: list[Road]
    cast: list[Actor]  # the ego; then the helper, unless that is a roadside unit
    spare: list[np.ndarray]  # lanes for other traffic
    open_ground: tuple[float, float, float] = (0, 0, 0)  # x from and to, and y within
    parked: list[Parked] = field(default_factory=list)
    solids: list[Solid] = field(default_factory=list)
    roadside: tuple[float, float, float] | None = None


def _road(rng: Random, lanes: int, shoulder: float, across: bool = False) -> Road:
    ends = np.array([[-REACH, 0.0], [REACH + 0.5, 0]])
    return Road(
        resample(ends[:, ::-1] if across else ends), lanes, rng.uniform(3.2, 3.7), 0, shoulder
    )


def _route(line: np.ndarray, priority: int = 4) -> Route:
    return Route(resample(line), priority)


def _driver(rng: Random, route: Route, along: float, speed: float) -> Actor:
    return Actor(shapes.car(rng), route, along, speed, speed)


def _arriving(rng: Random, route: Route, speed: float) -> Actor:
    """An ego that gets to about the origin at the time of the meeting."""
    return _driver(rng, route, REACH - speed * rng.uniform(*MEETING), speed)


def _timed(rng: Random, ego: Actor, hazard: Actor) -> Actor:
    """Moves `hazard` along its route, to reach the ego's as the ego does."""
    apart = np.linalg.norm(ego.route.path[:, None, :2] - hazard.route.path[:, :2], axis=-1)
    mine, theirs = np.unravel_index(apart.argmin(), apart.shape)
    rehearsal = Traffic([ego])
    while rehearsal.states["along"][0] < mine - 1:
        rehearsal.step()
    arrival = rehearsal.time + rng.uniform(-0.5, 0.5)
    return replace(hazard, along=theirs - hazard.speed * arrival, distracted_until=math.inf)


def _pedestrian(rng: Random) -> _Plot:
    """Steps out in front of a parked truck. The helper is oncoming."""
    u, road = rng.uniform, _road(rng, 1, 2.8)
    ego, pace = _arriving(rng, _route(road.lane(0, 1)), u(8, 14)), u(4, 8)
    helper = _driver(rng, _route(road.lane(0, -1)), REACH - pace * u(4.5, 6.5), pace)
    truck, x, speed = shapes.truck(rng, u(7, 12)), u(0.8, 1.6), u(1.2, 2.2)
    crossing = _route(np.array([[x, -30.0], [x + u(-1, 1), 30]]), 9)
    walker = _timed(rng, ego, Actor(shapes.pedestrian(rng), crossing, 0, speed, speed))
    parked = (truck, -truck.size[0] / 2, -road.lane_width - 0.1 - truck.size[1] / 2, 0.0)
    return _Plot([road], [ego, helper, walker], [road.lane(0, -1)], (-15, 22, 14), [parked])


def _left_turn(rng: Random) -> _Plot:
    """A truck waits to turn opposite, hiding the oncoming lane. The helper is in a side road."""
    u, main, side = rng.uniform, _road(rng, 2, 0.4), _road(rng, 1, 0.4, across=True)
    route, speed = _route(turn(main.lane(0, 1), side.lane(0, 1), rng.randint(9, 12)), 3), u(7, 10)
    ego = _driver(rng, route, REACH - speed * u(2.6, 3.2), speed)
    helper = _driver(rng, _route(side.lane(0, -1)), REACH - main.half_width - u(3, 5), 0)
    truck = shapes.truck(rng, u(8, 12))
    waiting = Actor(truck, _route(main.lane(0, -1)), REACH - u(5, 7) - truck.size[0] / 2, 0, 0)
    oncoming = _timed(rng, ego, _driver(rng, _route(main.lane(1, -1)), 0, u(11, 17)))
    return _Plot([main, side], [ego, helper, waiting, oncoming], [main.lane(1, 1)], (-10, 22, 15))


def _stalled(rng: Random) -> _Plot:
    """The truck ahead swerves round a stopped car. The helper is further on, in the next lane."""
    u, road = rng.uniform, _road(rng, 2, 0.4)
    speed, lane, beside = u(18, 26), road.lane(1, 1), road.lane(0, 1)
    ego, truck = _arriving(rng, _route(lane), speed), shapes.truck(rng, u(6, 8))
    ego, length = replace(ego, along=ego.along - speed * 0.7, headway=0.8), speed * u(1.6, 2)
    swerve = _route(shifted(lane, beside, REACH - 0.8 * length - 6, length), 5)
    ahead = ego.along + 7 + speed * u(0.9, 1.2)
    lead = Actor(truck, swerve, ahead, speed, speed, headway=0.5)
    helper = _driver(rng, _route(beside), ahead + u(25, 45), speed)
    stopped = _driver(rng, _route(lane), REACH, 0)
    return _Plot([road], [ego, helper, lead, stopped], [road.lane(k, -1) for k in range(2)])


def _blind_crossing(rng: Random) -> _Plot:
    """A building hides a car that does not give way. A roadside unit stands across from it."""
    u, main, side = rng.uniform, _road(rng, 1, 0.4), _road(rng, 1, 0.4, across=True)
    ego, direction = _arriving(rng, _route(main.lane(0, 1)), u(9, 14)), rng.choice((1, -1))
    runner = _timed(rng, ego, _driver(rng, _route(side.lane(0, direction), 5), 0, u(9, 14)))
    x, y = -side.half_width - u(1, 2.5) - 20, -direction * (main.half_width + u(1, 2.5) + 25)
    pole = side.half_width + 0.5, direction * (main.half_width + 0.5), np.pi / 2 + u(-0.3, 0.3)
    building = Solid(x, y, -3, u(4, 12), 40, 50)
    return _Plot(
        [main, side], [ego, runner], [main.lane(0, -1)], (-8, 10, 12), [], [building], pole
    )


def _merge(rng: Random) -> _Plot:
    """The ego joins a stream of traffic from a ramp, or another car does. Nothing is hidden."""
    u, road = rng.uniform, _road(rng, 2, 0.4)
    speed, lane = u(12, 22), road.lane(1, 1)
    ramp = _route(shifted(lane - (0, u(4, 7)), lane, REACH - 2.5 * speed, speed * u(3.5, 5)), 3)
    joining = _arriving(rng, ramp, speed)
    gap = 5 + speed * u(2, 3)
    place = joining.along + rng.choice((1, -1)) * u(0.25, 0.5) * gap
    stream = [
        _driver(rng, _route(lane), place + k * gap, speed * u(0.96, 1.02)) for k in (0, 1, -1)
    ]
    cast = [joining, *stream] if rng.random() < 0.5 else [*stream, joining]
    return _Plot([road], cast, [road.lane(0, 1), road.lane(0, -1)])


OCCLUSIONS: dict[str, Callable[[Random], _Plot]] = {
    "left turn": _left_turn,
    "pedestrian": _pedestrian,
    "stopped car": _stalled,
    "blind crossing": _blind_crossing,
}
KINDS = (*OCCLUSIONS, "merge", "ordinary")


def _other_traffic(rng: Random, plot: _Plot, count: int) -> list[Actor]:
    """Behind the plot's own drivers in each lane, so that it leaves their timing alone."""
    others, speed = list[Actor](), min(plot.cast[0].speed, 12)
    for _ in range(count):
        route = _route(rng.choice(plot.spare))
        same = [
            a.along for a in (*plot.cast, *others) if np.allclose(a.route.path[0], route.path[0])
        ]
        along = min(same, default=REACH + 10) - 8 - speed * rng.uniform(0.8, 2)
        others.append(_driver(rng, route, along, speed))
    return others


def encounter(kind: str, seed: int, helpers: int = 1) -> World:
    """The first agent is the ego. Helpers past the first are drawn from the other traffic."""
    if kind == "ordinary":
        world = random_world(seed, SECONDS, 1 + helpers)
        world.traffic.states["green_at"] = 0  # the planner has no map, so it knows of no signals
        return world
    rng = Random(seed)
    plot = OCCLUSIONS.get(kind, _merge)(rng)
    actors = plot.cast + _other_traffic(rng, plot, helpers - 1 + rng.randint(0, 2))
    driven = [actor.route for actor in actors if actor.route.priority < 9]
    lanes = [_route(r.lane(k, way)) for r in plot.roads for k in range(r.lanes) for way in (1, -1)]
    layout = Layout("street", 0, plot.roads, [[route] * 2 for route in driven + lanes])
    scenery, (start, end, width) = Scenery(rng, layout, 0.0), plot.open_ground
    parked = [car for car in scenery.parked if not (start < car[1] < end and abs(car[2]) < width)]
    solids = [
        s for s in scenery.solids if s.top < 0.2 or not (start < s.x < end and abs(s.y) < width)
    ]
    connected = [
        0,
        *[1] * (plot.roadside is None),
        *range(len(plot.cast), len(plot.cast) + helpers - 1),
    ]
    agents = [
        Agent(f"cav{k}" if k else "ego", random_lidar(rng), i) for k, i in enumerate(connected)
    ]
    if plot.roadside:
        agents.append(Agent("rsu1", random_lidar(rng, roadside=True), None, plot.roadside))
    return World(
        seed, make_terrain(rng), solids + plot.solids, parked + plot.parked, Traffic(actors), agents
    )


STEPS = round(SECONDS / STEP)
