"""Road layouts around the map's origin: lanes to drive, pavements to walk, places to park."""

import math
from dataclasses import dataclass, field
from random import Random

import numpy as np

from v2v_llm_ros.geometry.boxes import unit_vectors

LAYOUTS = ("highway", "street", "intersection")
TOWN_RADIUS = 130.0  # of the part that gets cross streets and crossings


@dataclass(frozen=True)
class Road:
    centre: np.ndarray  # (N, 3): x, y and heading, a metre apart
    lanes: int  # each way
    lane_width: float
    median: float
    shoulder: float  # parking lane or hard shoulder

    @property
    def half_width(self) -> float:
        return self.median / 2 + self.lanes * self.lane_width + self.shoulder

    def line(self, offset: float) -> np.ndarray:
        """(N, 2) points `offset` metres left of the centre."""
        return self.centre[:, :2] + offset * unit_vectors(self.centre[:, 2] + np.pi / 2)

    def lane(self, index: int, direction: int) -> np.ndarray:
        """Lane `index` from the middle, along (+1) or against (-1) the centre line."""
        offset = self.median / 2 + (index + 0.5) * self.lane_width
        return self.line(-direction * offset)[::direction]


@dataclass(frozen=True)
class Route:
    """A line that someone may follow."""

    path: np.ndarray  # (N, 3): x, y and heading, a metre apart
    priority: int = 0  # the lower yields to the higher
    stop_line: float = math.inf  # metres along the path
    green_at: float = 0.0  # seconds


@dataclass
class Layout:
    kind: str
    speed_limit: float
    roads: list[Road]
    lanes: list[list[Route]] = field(default_factory=list)  # each lane's choice of routes
    walks: list[Route] = field(default_factory=list)
    crossings: list[Route] = field(default_factory=list)


def resample(points: np.ndarray) -> np.ndarray:
    """A polyline as x, y and unwrapped heading, a metre apart."""
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(points, axis=0).T))])
    x, y = (np.interp(np.arange(along[-1]), along, axis) for axis in points.T)
    return np.column_stack([x, y, np.unwrap(np.arctan2(np.gradient(y), np.gradient(x)))])


def _centre_line(rng: Random, reach: float, bend: float, heading: float) -> np.ndarray:
    along = np.arange(-round(reach), round(reach) + 1.0)
    wave = rng.uniform(25, 120)
    swing = min(bend * wave, 0.9) * np.sin(along / wave + rng.uniform(0, 2 * np.pi))
    middle = len(along) // 2
    points = np.cumsum(unit_vectors(heading + swing - swing[middle]), axis=0)
    return np.column_stack([points - points[middle], heading + swing - swing[middle]])


def turn(inbound: np.ndarray, outbound: np.ndarray, gap: int) -> np.ndarray:
    """Joins two lanes that cross at their middles with a Bézier curve."""
    before, after = inbound[: len(inbound) // 2 - gap], outbound[len(outbound) // 2 + gap :]
    start, end = before[-1], after[0]
    pull = 0.42 * np.linalg.norm(end - start)
    guides = start + pull * (start - before[-2]), end - pull * (after[1] - end)
    t = np.linspace(0, 1, 24)[1:-1, None]
    curve = (1 - t) ** 3 * start + 3 * (1 - t) * t * ((1 - t) * guides[0] + t * guides[1])
    return np.concatenate([before, curve + t**3 * end, after])


def shifted(source: np.ndarray, target: np.ndarray, start: float, length: float) -> np.ndarray:
    """A change of lane, over `length` metres from `start`."""
    t = np.clip((np.arange(len(source)) - start) / length, 0, 1)[:, None]
    return source + (target - source) * t * t * (3 - 2 * t)


def _add_lanes(
    layout: Layout, road: Road, other: Road | None, green_at: float, rng: Random
) -> None:
    rank = 4 if road is layout.roads[0] else 2
    gap = round(max(road.half_width, other.half_width if other else 0) + rng.uniform(1, 4))
    stop_line = len(road.centre) // 2 - gap - 2.0
    for direction in (1, -1):
        for index in range(road.lanes):
            lane = road.lane(index, direction)
            choices = [(lane, rank), (lane, rank)]
            if other:
                towards_left = direction if rank == 4 else -direction
                if index == 0:
                    choices.append((turn(lane, other.lane(0, towards_left), gap), rank - 1))
                if index == road.lanes - 1:
                    exit_lane = other.lane(other.lanes - 1, -towards_left)
                    choices.append((turn(lane, exit_lane, gap), rank - 1))
            elif road.lanes > 1:
                beside = road.lane(index - 1 if index else 1, direction)
                span = len(lane) / 2 + rng.uniform(-60, 120), rng.uniform(40, 90)
                choices += [(lane, rank), (shifted(lane, beside, *span), rank - 1)]
            layout.lanes.append(
                [Route(resample(line), priority, stop_line, green_at) for line, priority in choices]
            )


def _add_walks(layout: Layout, road: Road, rng: Random) -> None:
    for direction in (1, -1, 1, -1):
        offset = rng.choice((1, -1)) * (road.half_width + rng.uniform(0.6, 2.5))
        layout.walks.append(Route(resample(road.line(offset)[::direction]), priority=9))
    middle, kerbs = len(road.centre) // 2, [road.line(s * (road.half_width + 25)) for s in (1, -1)]
    for _ in range(4):
        place = middle + rng.randint(-50, 100)
        ends = np.array([kerb[place + rng.randint(-6, 6)] for kerb in kerbs])
        layout.crossings.append(Route(resample(ends[:: rng.choice((1, -1))]), priority=9))


def make_layout(rng: Random, kind: str, duration: float) -> Layout:
    """Long enough for `duration` seconds of driving."""
    highway = kind == "highway"
    speed_limit = rng.uniform(17, 33) if highway else rng.uniform(5, 17)
    reach = TOWN_RADIUS + speed_limit * duration
    heading = rng.uniform(-np.pi, np.pi)

    def road(direction: float, bend: float, length: float) -> Road:
        return Road(
            _centre_line(rng, length, bend, direction),
            lanes=rng.randint(2, 4) if highway else rng.choice((1, 1, 1, 2, 2, 3)),
            lane_width=rng.uniform(3.3, 3.8) if highway else rng.uniform(2.7, 3.7),
            median=rng.uniform(1.5, 12) if highway else rng.choice((0, 0, 0, rng.uniform(1, 4))),
            shoulder=rng.choice((0.4, 2.2, 2.2, 2.6)),
        )

    bend = {"highway": 1 / 250, "street": 1 / 30, "intersection": 1 / 300}[kind]
    layout = Layout(kind, speed_limit, [road(heading, bend * rng.random() ** 2, reach)])
    main, held = layout.roads[0], rng.uniform(2, 35)
    if kind == "intersection":
        cross = road(heading + np.pi / 2 + rng.uniform(-0.3, 0.3), bend * rng.random(), reach)
        layout.roads.append(cross)
        lights = rng.choice(((0, 0), (0, held), (held, 0), (held, held + 8)))
        _add_lanes(layout, main, cross, lights[0], rng)
        _add_lanes(layout, cross, main, lights[1], rng)
    else:
        _add_lanes(layout, main, None, held * (rng.random() < 0.2), rng)
    if not highway:
        for each in layout.roads:
            _add_walks(layout, each, rng)
    return layout
