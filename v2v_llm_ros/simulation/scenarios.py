"""Makes worlds: random ones from a seed, and the demo's hidden pedestrian."""

import math
from dataclasses import replace
from random import Random

import numpy as np

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.geometry.boxes import VEHICLE
from v2v_llm_ros.limits import MAX_AGENTS
from v2v_llm_ros.simulation import shapes
from v2v_llm_ros.simulation.lidar import PATTERNS, Lidar, random_lidar
from v2v_llm_ros.simulation.roads import LAYOUTS, Layout, Road, Route, make_layout, resample
from v2v_llm_ros.simulation.scenery import Scenery, make_terrain
from v2v_llm_ros.simulation.traffic import Actor, Traffic
from v2v_llm_ros.simulation.world import Agent, World

SETTLING_STEPS = 20


def _drivers(rng: Random, layout: Layout, bias: float, at_least: int) -> list[Actor]:
    u, actors = rng.uniform, []
    spacing = rng.choice((6, 15, 35, 80)) * min(1, 8 / at_least) ** 2
    lorries = u(0, 0.25) if layout.kind == "highway" else u(0, 0.1)
    for routes in layout.lanes:
        pace = layout.speed_limit * u(0.8, 1.1)
        along, end = u(0, 30), len(routes[0].path) / 2 + 130
        while along < end:
            body = shapes.truck(rng) if rng.random() < lorries else shapes.car(rng, bias)
            along += body.size[0] / 2
            route = rng.choice(routes)
            to_line = route.stop_line - along
            if to_line < 0:  # a turn is only for those who have yet to reach it
                route = routes[0]
            speed = pace * u(0.75, 1)
            if route.green_at and to_line > 0:
                speed = min(speed, math.sqrt(2 * max(to_line - 25, 0)))
            desired = pace * u(0.85, 1.2)
            if rng.random() < 0.01:  # broken down
                speed = desired = 0
            if not (layout.kind == "intersection" and -30 < to_line < 3 and route.priority < 4):
                manner = u(0.8, 2.2), u(0.8, 1.8), u(1.5, 3), u(0, 0.5) ** 2, u(0.1, 0.6)
                actors.append(Actor(body, route, along, speed, desired, *manner))
            along += body.size[0] / 2 + 2 + speed * u(0.9, 1.5) + rng.expovariate(1 / spacing)
    return actors


def _walkers(rng: Random, layout: Layout) -> list[Actor]:
    actors = []
    for route in layout.walks:
        for _ in range(rng.choice((0, 0, 1, 3, 7))):
            riding = rng.random() < 0.15
            body = shapes.cyclist(rng) if riding else shapes.pedestrian(rng)
            speed = rng.uniform(3, 6) if riding else rng.choice((0, 1, 1)) * rng.uniform(0.8, 1.7)
            actors.append(
                Actor(body, route, len(route.path) / 2 + rng.uniform(-70, 70), speed, speed)
            )
    for route in layout.crossings:
        if rng.random() < 0.5:
            speed = rng.uniform(0.9, 2)
            actors.append(Actor(shapes.pedestrian(rng), route, rng.uniform(12, 28), speed, speed))
    return actors


def random_world(
    seed: int,
    duration: float = 10.0,
    vehicles: int = 2,
    roadside_units: int = 0,
    layout_kind: str | None = None,
) -> World:
    """The connected vehicles are `ego`, `cav1`, ...; roadside units are `rsu1`, ..."""
    if vehicles < 1 or roadside_units < 0 or vehicles + roadside_units > MAX_AGENTS:
        raise InputError(f"a world has at least one vehicle, and at most {MAX_AGENTS} agents")
    rng = Random(seed)
    layout = make_layout(rng, layout_kind or rng.choices(LAYOUTS, (2, 4, 4))[0], duration)
    bias = rng.uniform(-1.2, 1)
    scenery = Scenery(rng, layout, bias)
    for _ in range(20):
        actors = _drivers(rng, layout, bias, vehicles) + _walkers(rng, layout)
        cars = [
            i
            for i, a in enumerate(actors)
            if a.body.size[0] < 5.5 and a.body.kind == VEHICLE and a.desired
        ]
        if len(cars) >= vehicles:
            break
    else:
        raise InputError(f"seed {seed} has no room for {vehicles} connected vehicles")
    traffic = Traffic(actors)
    places = np.column_stack([traffic.states["x"], traffic.states["y"]])
    approach = rng.uniform(0, 60)
    ego = min(
        cars,
        key=lambda i: (
            abs(actors[i].route.stop_line - approach - actors[i].along) + rng.uniform(0, 30)
        ),
    )
    cars.sort(key=lambda i: np.linalg.norm(places[i] - places[ego]) * rng.uniform(0.3, 1))
    agents = [
        Agent(
            f"cav{k}" if k else "ego",
            random_lidar(rng),
            i,
            tilt=(rng.gauss(0, 0.008), rng.gauss(0, 0.008)),
        )
        for k, i in enumerate(cars[:vehicles])
    ]
    for k in range(roadside_units):
        road = rng.choice(layout.roads)
        kerb = road.line(rng.choice((1, -1)) * (road.half_width + 0.2))
        x, y = kerb[len(kerb) // 2 + rng.randint(-30, 30)]
        agents.append(
            Agent(f"rsu{k + 1}", random_lidar(rng, roadside=True), None, (x, y, rng.uniform(-3, 3)))
        )
    for _ in range(SETTLING_STEPS):
        traffic.step()
    return World(seed, make_terrain(rng), scenery.solids, scenery.parked, traffic, agents)


def hidden_pedestrian(seed: int = 0) -> World:
    """A pedestrian steps out in front of a parked truck. Only the oncoming `cav1` can see it.

    `ego`'s own driver does not know, and brakes only at the last moment.
    """
    rng = Random(seed)
    centre = resample(np.array([[-160.0, 0], [200, 0]]))
    road = Road(centre, lanes=1, lane_width=3.4, median=0, shoulder=2.8)
    east, west = (Route(resample(road.lane(0, direction))) for direction in (1, -1))
    crossing = Route(resample(np.array([[6.4, -12.0], [6.4, 60]])), priority=9)
    layout = Layout("street", 9, [road], [[east, east], [west, west]])
    scenery = Scenery(rng, layout, 0.0)
    # Keep the kerbs free near the truck, so that it is the one thing in the way.
    parked = [car for car in scenery.parked if not (-22 < car[1] < 40 and abs(car[2]) < 14)]
    solids = [s for s in scenery.solids if s.top < 0.2 or not (-8 < s.x < 22 and abs(s.y) < 16)]
    parked.append((shapes.truck(rng, length=10.0), 0.0, -4.6, 0.0))
    ego = Actor(shapes.car(rng), east, 160 - 42, 9, 9, distracted_until=4.0)
    helper = replace(
        ego,
        body=shapes.car(rng),
        route=west,
        along=200 - 40,
        speed=4,
        desired=4,
        distracted_until=0,
    )
    walker = Actor(shapes.pedestrian(rng), crossing, 3.6, 1.2, 1.2)
    lidar = Lidar(PATTERNS[0], columns=1200, height=1.8)
    agents = [Agent("ego", lidar, 0), Agent("cav1", lidar, 1)]
    return World(seed, np.zeros((1, 4)), solids, parked, Traffic([ego, helper, walker]), agents)
