"""Everything beside the road: terrain, buildings, plants, street furniture and parked cars."""

import math
from collections.abc import Callable
from random import Random

import numpy as np
from scipy.spatial import KDTree

from v2v_llm_ros.simulation import shapes
from v2v_llm_ros.simulation.roads import Layout, Road
from v2v_llm_ros.simulation.shapes import POST, Body, Solid

Parked = tuple[Body, float, float, float]  # with x, y and yaw
BLOCK = 12  # metres of roadside furnished at a time


def make_terrain(rng: Random) -> np.ndarray:
    """(4, 4) waves: amplitude, wave vector x and y, and phase."""
    steepness = rng.choice((0.005, 0.015, 0.03, 0.06))
    waves = []
    for length, share in ((900, 1), (300, 0.6), (90, 0.4), (25, 0.25)):
        number, direction = 2 * math.pi / (length * rng.uniform(0.6, 1.5)), rng.uniform(0, 7)
        amplitude = steepness * share * rng.random() / number
        vector = number * math.cos(direction), number * math.sin(direction)
        waves.append((amplitude, *vector, rng.uniform(0, 7)))
    return np.array(waves)


def ground_height(terrain: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.sin(points[..., :2] @ terrain[:, 1:3].T + terrain[:, 3]) @ terrain[:, 0]


# Each maker returns solids centred on the origin, with the road along x.


def _foliage(rng: Random, bottom: float, top: float, length: float, width: float) -> Solid:
    return Solid(
        0, 0, bottom, top, length, width, rng.uniform(1, 1.3), rng.uniform(1, 1.3),
        see_through=rng.uniform(0, 0.45), depth=rng.uniform(0.04, 0.45), albedo=rng.uniform(0.1, 0.5),
    )  # fmt: skip


def _bush(rng: Random) -> list[Solid]:
    u, size = rng.uniform, rng.uniform(0.6, 3.2)
    return [
        shapes.place(
            _foliage(rng, -0.4, size * u(0.4, 1.1), size * u(0.7, 1.6), size * u(0.6, 1)),
            u(-size, size) / 2, u(-size, size) / 4, u(0, 3),
        )
        for _ in range(rng.randint(1, 3))
    ]  # fmt: skip


def _tree(rng: Random) -> list[Solid]:
    girth, fork, crown = rng.uniform(0.12, 0.7), rng.uniform(1.2, 4), rng.uniform(2, 8)
    return [Solid(0, 0, -1, fork + 1, girth, girth, *POST), _foliage(rng, fork, fork + crown, crown, crown)]


def _pole(rng: Random) -> list[Solid]:
    girth, height = rng.uniform(0.06, 0.3), rng.choice((rng.uniform(0.7, 1.3), rng.uniform(2, 8)))
    sign = Solid(0, 0, height - rng.uniform(0.4, 1), height, 0.05, rng.uniform(0.4, 1.2), albedo=0.95)
    return [Solid(0, 0, -1, height, girth, girth, *POST), sign][: 1 + (height > 2 and rng.random() < 0.5)]


def _furniture(rng: Random) -> list[Solid]:
    """Bins, cabinets, skips, sheds and bicycles: things that are almost a car or a person."""
    u = rng.uniform
    if rng.random() < 0.15:
        return [shapes.bicycle(0.7 * k, 0, u(1.2, 1.9)) for k in range(rng.randint(1, 5))]
    height, length, width = rng.choice((
        (u(0.7, 1.2), u(0.4, 0.8), u(0.4, 0.8)),
        (u(0.9, 1.7), u(0.8, 2.2), u(0.4, 1.2)),
        (u(0.4, 1.0), u(1.5, 5), u(0.5, 2)),
        (u(1.0, 2.8), u(2, 6), u(1.5, 3.5)),
    ))  # fmt: skip
    yaw = rng.choice((0, 0, math.pi / 2, u(0, 3)))
    return [
        Solid(k * (length + 0.15), 0, -0.5, height, length, width, yaw=yaw, albedo=rng.random())
        for k in range(rng.randint(1, 4) if length < 1 else 1)
    ]


def _boundary(rng: Random) -> list[Solid]:
    """A hedge, a wall or a fence, sometimes turning a corner."""
    u = rng.uniform
    length = rng.choice((BLOCK, BLOCK, u(2, BLOCK)))
    run = rng.choice((
        _foliage(rng, -0.5, u(0.7, 2.6), length, u(0.5, 1.8))._replace(round_flat=1.4, round_up=2),
        Solid(0, 0, -1, u(0.4, 2.4), length, u(0.15, 0.4), depth=u(0, 0.03), albedo=rng.random()),
        Solid(0, 0, -0.5, u(0.8, 2), length, 0.06, see_through=u(0.3, 0.85)),
    ))  # fmt: skip
    wing = u(1.5, 8)
    return [run, run._replace(x=length / 2, y=wing / 2, length=wing, yaw=math.pi / 2)][: rng.randint(1, 2)]


def _building(rng: Random) -> list[Solid]:
    u = rng.uniform
    length, depth = u(6, BLOCK + 2), u(6, 14)
    walls = Solid(0, depth / 2, -3, u(2.8, 14), length, depth, absorb=u(0, 0.15), depth=u(0, 0.04), albedo=u(0.1, 0.7))
    porch = walls._replace(x=u(-3, 3), y=0, top=u(0.5, 3.5), length=u(1, 5), width=u(0.5, 3.5))
    return [walls, porch][: rng.randint(1, 2)]


def _planter(rng: Random) -> list[Solid]:
    """A bed of low shrubs as big as a parking space, often around a tree."""
    u = rng.uniform
    length, width = u(2, 6), u(1.2, 2.4)
    shrubs = _foliage(rng, -0.3, u(0.35, 1.4), length, width)._replace(round_flat=u(1.1, 1.5), round_up=u(1, 1.8))
    bed = Solid(0, 0, -0.3, rng.choice((0.12, u(0.1, 0.6))), length, width)
    stem = rng.choice((_tree, _tree, _pole, lambda _: []))(rng)
    return [shrubs, bed, *(shapes.place(solid, x, 0, 0) for x in [u(-1, 1)] for solid in stem)]


def _jumble(rng: Random) -> list[Solid]:
    """Café tables, roadworks, stalls and rubble."""
    u, length, tallest = rng.uniform, rng.uniform(1, 3), rng.uniform(0.5, 2)
    pieces = []
    for _ in range(rng.randint(3, 10)):
        top = u(0.2, tallest)
        bottom, rounding = rng.choice((0, 0, top * u(0.5, 0.95))), rng.choice((99, u(1, 1.5)))
        pieces.append(Solid(
            u(-length, length), u(-0.9, 0.9), bottom, top, u(0.1, 1.6), u(0.1, 0.8), rounding, rounding, u(0, 3),
            see_through=rng.choice((0, u(0, 0.6))), absorb=u(0, 0.3), albedo=rng.random(),
        ))  # fmt: skip
    return pieces


def _ridges(rng: Random) -> list[Solid]:
    """Rails, steps and kerbs."""
    pitch, height, yaw = rng.uniform(0.7, 1.8), rng.uniform(0.05, 0.3), rng.choice((0, 0, rng.uniform(0, 3)))
    length = rng.uniform(3, BLOCK)
    return [shapes.place(Solid(0, k * pitch, -0.3, height, length, rng.uniform(0.08, 0.5)), 0, 0, yaw) for k in range(rng.randint(1, 5))]


def _bank(rng: Random) -> list[Solid]:
    width, height = rng.uniform(5, 16), rng.uniform(0.4, 4)
    return [Solid(0, width / 2, -0.5, height, BLOCK + 8, width, lean_front=4, lean_back=4, lean_side=width * 0.45, depth=rng.uniform(0, 0.4))]


def _grass(rng: Random) -> list[Solid]:
    width = rng.uniform(1, 8)
    return [Solid(0, width / 2, -0.5, rng.uniform(0.1, 0.55), BLOCK, width, see_through=0.4, depth=rng.uniform(0.2, 1.5))]


# With the most there are in a block, and the nearest and farthest they stand from the kerb.
_MAKERS: tuple[tuple[Callable[[Random], list[Solid]], float, float, float], ...] = (
    (_bush, 3, 0.8, 22),
    (_tree, 3, 0.5, 30),
    (_pole, 2, 0.2, 6),
    (_furniture, 2, 0.6, 12),
    (_boundary, 1.3, 0.8, 8),
    (_building, 1.3, 1.8, 16),
    (_planter, 0.7, 1, 12),
    (_jumble, 1, 1, 10),
    (_ridges, 0.7, 0.3, 14),
    (_bank, 0.5, 1, 14),
    (_grass, 1, 0.3, 8),
)


class Scenery:
    def __init__(self, rng: Random, layout: Layout, size_bias: float) -> None:
        self.rng, self.layout, self.size_bias = rng, layout, size_bias
        self.decoys = rng.uniform(0.1, 0.8)
        self.solids: list[Solid] = []
        self.parked: list[Parked] = []
        for road in layout.roads:
            for side in (1, -1):
                self._furnish(road, side)
        self._clear_the_way()

    def _furnish(self, road: Road, side: int) -> None:
        rng, highway = self.rng, self.layout.kind == "highway"
        line = road.line(side * road.half_width)
        kerb = np.column_stack([line, road.centre[:, 2] + (side < 0) * np.pi]).tolist()
        # A street has a character: what lines it, and how far back that stands.
        rates = [most * rng.random() ** 1.5 for _, most, _, _ in _MAKERS]
        setbacks = [near + (far - near) * rng.random() ** 2 for _, _, near, far in _MAKERS]
        fill = 0 if highway else rng.choice((0.01, 0.2, 0.5, 0.8))
        step = Solid(0, 1.5, -0.5, rng.uniform(0.03, 0.17), BLOCK, 3)
        rail = Solid(0, 0, rng.choice((-0.3, 0.45)), rng.uniform(0.7, 1.1), BLOCK + 0.3, 0.25)
        railed, bays = rng.random() < (0.7 if highway else 0.08), not highway and rng.random() < 0.5
        for block in range(BLOCK, len(kerb) - BLOCK, BLOCK):
            made = [rail] if railed else [step]
            if railed and road.median > 1:
                made.append(rail._replace(y=road.median / 2 - 0.5 - road.half_width))
            for (maker, _, near, far), rate, setback in zip(_MAKERS, rates, setbacks, strict=True):
                for _ in range(int(rate + rng.random())):
                    lined_up = maker in (_boundary, _building, _bank, _grass)
                    x = 0 if lined_up else rng.uniform(-BLOCK, BLOCK) / 2
                    y = setback if rng.random() < 0.6 else rng.uniform(near, far)
                    made += [s._replace(x=s.x + x, y=s.y + y) for s in maker(rng)]
            self.solids += [shapes.place(solid, *kerb[block]) for solid in made]
            if bays and rng.random() < 0.3:
                self._park_in_bays(kerb[block])
        along = float(BLOCK)
        while fill and along < len(kerb) - BLOCK:
            lorry = rng.random() < 0.04
            body = shapes.truck(rng) if lorry else shapes.car(rng, self.size_bias)
            along += body.size[0] / 2
            if along < len(kerb):
                inset = body.size[1] / 2 + rng.uniform(0, 0.3) - road.shoulder
                self._offer(body, fill, kerb[int(along)], along % 1 * side, inset, math.pi * (rng.random() < 0.85))
            along += body.size[0] / 2 + rng.uniform(0.5, 2.5)

    def _park_in_bays(self, origin: list[float]) -> None:
        rng = self.rng
        yaw = math.pi / 2 + rng.choice((0, 0, rng.uniform(-0.7, 0.7)))
        first, pitch = rng.choice((2.8, rng.uniform(3, 14))), rng.uniform(2.4, 3) / math.sin(yaw)
        for row in range(rng.choice((1, 1, 2, 3))):
            for bay in range(int(BLOCK / pitch)):
                y = first + (0, 11.5, 17)[row] + rng.uniform(0, 0.5)
                body = shapes.car(rng, self.size_bias)
                self._offer(body, 0.65, origin, bay * pitch - BLOCK / 2, y, yaw + math.pi * rng.randrange(2))

    def _offer(self, body: Body, fill: float, origin: list[float], x: float, y: float, yaw: float) -> None:
        """A parking space gets the vehicle, or else perhaps something that only stands like one."""
        rng = self.rng
        spot = shapes.place(Solid(x, y, 0, 0, 0, 0, yaw=yaw + rng.gauss(0, 0.03)), *origin)
        if rng.random() < fill:
            self.parked.append((body, spot.x, spot.y, spot.yaw))
        elif rng.random() < 0.04:
            for _ in range(rng.randint(1, 5)):
                person = shapes.cyclist(rng) if rng.random() < 0.15 else shapes.pedestrian(rng)
                self.parked.append((person, spot.x + rng.gauss(0, 1.2), spot.y + rng.gauss(0, 1.2), rng.uniform(0, 7)))
        elif rng.random() < self.decoys:
            maker = rng.choice((_planter, _planter, _planter, _jumble, _jumble, _bush, _furniture, _tree, _pole))
            self.solids += [shapes.place(solid, spot.x, spot.y, spot.yaw) for solid in maker(rng)]

    def _clear_the_way(self) -> None:
        """Removes whatever stands in a lane or inside a parked car."""
        lanes = np.concatenate([r.path[:, :2] for lane in self.layout.lanes for r in lane[1:]])
        cars = np.array([(x, y, yaw, *body.size[:2]) for body, x, y, yaw in self.parked]).reshape(-1, 5)
        taken = KDTree(lanes)
        spines = _outline(cars, 0.0).reshape(-1, 2)
        allowed = ~_touches(taken, cars, 1.15)
        for first, second in sorted(KDTree(spines).query_pairs(1.7)):
            one, other = first // _SAMPLES, second // _SAMPLES
            room = (cars[one, 4] + cars[other, 4]) / 2
            if one != other and allowed[one] and math.dist(spines[first], spines[second]) < room:
                allowed[other] = False
        self.parked = [car for car, keep in zip(self.parked, allowed, strict=True) if keep]
        taken = KDTree(np.concatenate([lanes, _outline(cars[allowed], 0.0).reshape(-1, 2)]))
        footprints = np.array([(s.x, s.y, s.yaw, s.length, s.width) for s in self.solids])
        blocked = _touches(taken, footprints, 1.15)
        self.solids = [
            solid
            for solid, clash in zip(self.solids, blocked, strict=True)
            if not clash or solid.bottom > 2.8 or solid.top < 0.2
        ]


_SAMPLES = 7


def _outline(footprints: np.ndarray, across: float) -> np.ndarray:
    """(N, _SAMPLES, 2) points along (N, 5) footprints, `across` half widths from the middle."""
    x, y, yaw, length, width = footprints.T[:, :, None]
    reach = length / 2 - (0 if across else np.minimum(width, length) / 2.5)
    along, side = np.linspace(-1, 1, _SAMPLES) * reach, across * width / 2
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.stack([x + along * cos - side * sin, y + along * sin + side * cos], axis=-1)


def _touches(taken: KDTree, footprints: np.ndarray, margin: float) -> np.ndarray:
    points = np.concatenate([_outline(footprints, k) for k in (-1, -0.4, 0.4, 1)], axis=1)
    return np.isfinite(taken.query(points, distance_upper_bound=margin)[0]).any(axis=1)
