"""Everything beside the road: terrain, buildings, plants, street furniture and parked cars."""

import math
from random import Random

import numpy as np
from scipy.spatial import KDTree

from v2v_llm_ros.simulation import shapes
from v2v_llm_ros.simulation.props import BLOCK, DECOYS, LINED_UP, MAKERS
from v2v_llm_ros.simulation.roads import Layout, Road
from v2v_llm_ros.simulation.shapes import Body, Solid

Parked = tuple[Body, float, float, float]  # with x, y and yaw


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
        rates = [most * rng.random() ** 1.5 for _, most, _, _ in MAKERS]
        setbacks = [near + (far - near) * rng.random() ** 2 for _, _, near, far in MAKERS]
        fill = 0 if highway else rng.choice((0.01, 0.2, 0.5, 0.8))
        step = Solid(0, 1.5, -0.5, rng.uniform(0.03, 0.17), BLOCK, 3)
        rail = Solid(0, 0, rng.choice((-0.3, 0.45)), rng.uniform(0.7, 1.1), BLOCK + 0.3, 0.25)
        railed, bays = rng.random() < (0.7 if highway else 0.08), not highway and rng.random() < 0.5
        for block in range(BLOCK, len(kerb) - BLOCK, BLOCK):
            made = [rail] if railed else [step]
            if railed and road.median > 1:
                made.append(rail._replace(y=road.median / 2 - 0.5 - road.half_width))
            for (maker, _, near, far), rate, setback in zip(MAKERS, rates, setbacks, strict=True):
                for _ in range(int(rate + rng.random())):
                    lined_up = maker in LINED_UP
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
                self._offer(
                    body,
                    fill,
                    kerb[int(along)],
                    along % 1 * side,
                    inset,
                    math.pi * (rng.random() < 0.85),
                )
            along += body.size[0] / 2 + rng.uniform(0.5, 2.5)

    def _park_in_bays(self, origin: list[float]) -> None:
        rng = self.rng
        yaw = math.pi / 2 + rng.choice((0, 0, rng.uniform(-0.7, 0.7)))
        first, pitch = rng.choice((2.8, rng.uniform(3, 14))), rng.uniform(2.4, 3) / math.sin(yaw)
        for row in range(rng.choice((1, 1, 2, 3))):
            for bay in range(int(BLOCK / pitch)):
                y = first + (0, 11.5, 17)[row] + rng.uniform(0, 0.5)
                body = shapes.car(rng, self.size_bias)
                self._offer(
                    body, 0.65, origin, bay * pitch - BLOCK / 2, y, yaw + math.pi * rng.randrange(2)
                )

    def _offer(
        self, body: Body, fill: float, origin: list[float], x: float, y: float, yaw: float
    ) -> None:
        """A parking space gets the vehicle, or else perhaps something that only stands like one."""
        rng = self.rng
        spot = shapes.place(Solid(x, y, 0, 0, 0, 0, yaw=yaw + rng.gauss(0, 0.03)), *origin)
        if rng.random() < fill:
            self.parked.append((body, spot.x, spot.y, spot.yaw))
        elif rng.random() < 0.04:
            for _ in range(rng.randint(1, 5)):
                person = shapes.cyclist(rng) if rng.random() < 0.15 else shapes.pedestrian(rng)
                self.parked.append(
                    (
                        person,
                        spot.x + rng.gauss(0, 1.2),
                        spot.y + rng.gauss(0, 1.2),
                        rng.uniform(0, 7),
                    )
                )
        elif rng.random() < self.decoys:
            maker = rng.choice(DECOYS)
            self.solids += [shapes.place(solid, spot.x, spot.y, spot.yaw) for solid in maker(rng)]

    def _clear_the_way(self) -> None:
        """Removes whatever stands in a lane or inside a parked car."""
        lanes = np.concatenate([r.path[:, :2] for lane in self.layout.lanes for r in lane[1:]])
        cars = np.array([(x, y, yaw, *body.size[:2]) for body, x, y, yaw in self.parked]).reshape(
            -1, 5
        )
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
