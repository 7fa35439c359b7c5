"""Things that stand beside a road. Each maker centres its solids on the origin, along x."""

import math
from collections.abc import Callable
from random import Random

from v2v_llm_ros.simulation import shapes
from v2v_llm_ros.simulation.shapes import POST, Solid

BLOCK = 12  # metres of roadside furnished at a time


def _foliage(rng: Random, bottom: float, top: float, length: float, width: float) -> Solid:
    return Solid(
        0,
        0,
        bottom,
        top,
        length,
        width,
        rng.uniform(1, 1.3),
        rng.uniform(1, 1.3),
        see_through=rng.uniform(0, 0.45),
        depth=rng.uniform(0.04, 0.45),
        albedo=rng.uniform(0.1, 0.5),
    )


def _bush(rng: Random) -> list[Solid]:
    u, size = rng.uniform, rng.uniform(0.6, 3.2)
    return [
        shapes.place(
            _foliage(rng, -0.4, size * u(0.4, 1.1), size * u(0.7, 1.6), size * u(0.6, 1)),
            u(-size, size) / 2,
            u(-size, size) / 4,
            u(0, 3),
        )
        for _ in range(rng.randint(1, 3))
    ]


def _tree(rng: Random) -> list[Solid]:
    girth, fork, crown = rng.uniform(0.12, 0.7), rng.uniform(1.2, 4), rng.uniform(2, 8)
    return [
        Solid(0, 0, -1, fork + 1, girth, girth, *POST),
        _foliage(rng, fork, fork + crown, crown, crown),
    ]


def _pole(rng: Random) -> list[Solid]:
    girth, height = rng.uniform(0.06, 0.3), rng.choice((rng.uniform(0.7, 1.3), rng.uniform(2, 8)))
    sign = Solid(
        0, 0, height - rng.uniform(0.4, 1), height, 0.05, rng.uniform(0.4, 1.2), albedo=0.95
    )
    return [Solid(0, 0, -1, height, girth, girth, *POST), sign][
        : 1 + (height > 2 and rng.random() < 0.5)
    ]


def _furniture(rng: Random) -> list[Solid]:
    """Bins, cabinets, skips, sheds and bicycles: things that are almost a car or a person."""
    u = rng.uniform
    if rng.random() < 0.15:
        return [shapes.bicycle(0.7 * k, 0, u(1.2, 1.9)) for k in range(rng.randint(1, 5))]
    height, length, width = rng.choice(
        (
            (u(0.7, 1.2), u(0.4, 0.8), u(0.4, 0.8)),
            (u(0.9, 1.7), u(0.8, 2.2), u(0.4, 1.2)),
            (u(0.4, 1.0), u(1.5, 5), u(0.5, 2)),
            (u(1.0, 2.8), u(2, 6), u(1.5, 3.5)),
        )
    )
    yaw = rng.choice((0, 0, math.pi / 2, u(0, 3)))
    return [
        Solid(k * (length + 0.15), 0, -0.5, height, length, width, yaw=yaw, albedo=rng.random())
        for k in range(rng.randint(1, 4) if length < 1 else 1)
    ]


def _boundary(rng: Random) -> list[Solid]:
    """A hedge, a wall or a fence, sometimes turning a corner."""
    u = rng.uniform
    length = rng.choice((BLOCK, BLOCK, u(2, BLOCK)))
    run = rng.choice(
        (
            _foliage(rng, -0.5, u(0.7, 2.6), length, u(0.5, 1.8))._replace(
                round_flat=1.4, round_up=2
            ),
            Solid(
                0, 0, -1, u(0.4, 2.4), length, u(0.15, 0.4), depth=u(0, 0.03), albedo=rng.random()
            ),
            Solid(0, 0, -0.5, u(0.8, 2), length, 0.06, see_through=u(0.3, 0.85)),
        )
    )
    wing = u(1.5, 8)
    return [run, run._replace(x=length / 2, y=wing / 2, length=wing, yaw=math.pi / 2)][
        : rng.randint(1, 2)
    ]


def _building(rng: Random) -> list[Solid]:
    u = rng.uniform
    length, depth = u(6, BLOCK + 2), u(6, 14)
    walls = Solid(
        0,
        depth / 2,
        -3,
        u(2.8, 14),
        length,
        depth,
        absorb=u(0, 0.15),
        depth=u(0, 0.04),
        albedo=u(0.1, 0.7),
    )
    porch = walls._replace(x=u(-3, 3), y=0, top=u(0.5, 3.5), length=u(1, 5), width=u(0.5, 3.5))
    return [walls, porch][: rng.randint(1, 2)]


def _planter(rng: Random) -> list[Solid]:
    """A bed of low shrubs as big as a parking space, often around a tree."""
    u = rng.uniform
    length, width = u(2, 6), u(1.2, 2.4)
    shrubs = _foliage(rng, -0.3, u(0.35, 1.4), length, width)._replace(
        round_flat=u(1.1, 1.5), round_up=u(1, 1.8)
    )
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
        pieces.append(
            Solid(
                u(-length, length),
                u(-0.9, 0.9),
                bottom,
                top,
                u(0.1, 1.6),
                u(0.1, 0.8),
                rounding,
                rounding,
                u(0, 3),
                see_through=rng.choice((0, u(0, 0.6))),
                absorb=u(0, 0.3),
                albedo=rng.random(),
            )
        )
    return pieces


def _ridges(rng: Random) -> list[Solid]:
    """Rails, steps and kerbs."""
    pitch = rng.uniform(0.7, 1.8)
    height = rng.uniform(0.05, 0.3)
    yaw = rng.choice((0, 0, rng.uniform(0, 3)))
    length = rng.uniform(3, BLOCK)
    return [
        shapes.place(Solid(0, k * pitch, -0.3, height, length, rng.uniform(0.08, 0.5)), 0, 0, yaw)
        for k in range(rng.randint(1, 5))
    ]


def _bank(rng: Random) -> list[Solid]:
    width, height = rng.uniform(5, 16), rng.uniform(0.4, 4)
    return [
        Solid(
            0,
            width / 2,
            -0.5,
            height,
            BLOCK + 8,
            width,
            lean_front=4,
            lean_back=4,
            lean_side=width * 0.45,
            depth=rng.uniform(0, 0.4),
        )
    ]


def _grass(rng: Random) -> list[Solid]:
    width = rng.uniform(1, 8)
    return [
        Solid(
            0,
            width / 2,
            -0.5,
            rng.uniform(0.1, 0.55),
            BLOCK,
            width,
            see_through=0.4,
            depth=rng.uniform(0.2, 1.5),
        )
    ]


# With the most there are in a block, and the nearest and farthest they stand from the kerb.
MAKERS: tuple[tuple[Callable[[Random], list[Solid]], float, float, float], ...] = (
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


# What may stand in a free parking space, and those that run along a whole block.
DECOYS = (_planter, _planter, _planter, _jumble, _jumble, _bush, _furniture, _tree, _pole)
LINED_UP = (_boundary, _building, _bank, _grass)
