"""What road users look like to a LiDAR, built from one convex solid."""

import math
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from v2v_llm_ros.geometry.boxes import PEDESTRIAN, VEHICLE

BALL, POST = (1.0, 1.0), (1.0, 99.0)  # roundings


class Solid(NamedTuple):
    """A box with sloping sides, cut by an ellipsoid. z is measured from the ground."""

    x: float
    y: float
    bottom: float
    top: float
    length: float
    width: float
    round_flat: float = 99.0  # the ellipsoid's radii over the box's, in x and y
    round_up: float = 99.0  # and in z
    yaw: float = 0.0
    lean_front: float = 0.0  # how far each face moves in, from bottom to top
    lean_back: float = 0.0
    lean_side: float = 0.0
    see_through: float = 0.0  # chance that a ray passes
    absorb: float = 0.02  # chance that a ray that stops gives no return
    depth: float = 0.0  # mean distance a ray gets into foliage
    albedo: float = 0.3


@dataclass(frozen=True)
class Body:
    """A road user, facing +x with its footprint centred on the origin."""

    size: tuple[float, float, float]
    kind: int
    solids: list[Solid]


def _wheels(length: float, width: float, diameter: float, axles: tuple[float, ...]) -> list[Solid]:
    return [
        Solid(
            axle * length,
            side * (width / 2 - 0.14),
            0,
            diameter,
            diameter,
            0.24,
            1.25,
            1.1,
            absorb=0.25,
            albedo=0.08,
        )
        for axle in axles
        for side in (1, -1)
    ]


def car(rng: Random, bias: float = 0.0) -> Body:
    """`bias` runs from about -1, a town of small cars, to 1, a town of large ones."""
    u = rng.uniform
    style = rng.choices(
        ("hatch", "saloon", "suv", "van", "pickup"), (3 - 2 * bias, 3, 2 + bias, 1, 0.7 + bias / 2)
    )[0]
    length, height, nose, tail = {
        "hatch": (rng.gauss(3.85, 0.33), u(1.38, 1.6), u(0.15, 0.23), u(0.01, 0.04)),
        "saloon": (rng.gauss(4.4, 0.25), u(1.35, 1.55), u(0.2, 0.28), u(0.08, 0.16)),
        "suv": (rng.gauss(4.45, 0.3), u(1.55, 1.9), u(0.2, 0.27), u(0.01, 0.04)),
        "van": (rng.gauss(4.95, 0.45), u(1.8, 2.5), u(0.08, 0.17), 0.005),
        "pickup": (rng.gauss(5.3, 0.3), u(1.7, 2.0), u(0.2, 0.25), u(0.3, 0.36)),
    }[style]
    length += 0.28 * bias
    width = min(max(1.74 + 0.17 * (length - 4.3) + 0.07 * bias + rng.gauss(0, 0.05), 1.45), 2.15)
    sill, belt = u(0.17, 0.32), min(height * u(0.57, 0.68), 1.3)
    waist = belt * u(0.62, 0.8)
    absorb, albedo = rng.choice((u(0, 0.1), u(0, 0.3), u(0.3, 0.8))), rng.random() ** 3 * 0.7
    paint = Solid(0, 0, sill, waist, length, width, u(1.15, 1.38), absorb=absorb, albedo=albedo)
    span, middle = length * (1 - nose - tail), length * (tail - nose) / 2
    front, side = u(0.55, 1.05) * min(span / 2.8, 1), u(0.12, 0.28)
    back = {"saloon": u(0.5, 0.85), "van": u(0.03, 0.2), "pickup": 0.1}.get(style, u(0.2, 0.6))
    glass = paint._replace(
        x=middle,
        bottom=belt,
        top=height - 0.06,
        length=span,
        width=width - 0.14,
        round_flat=u(1.25, 1.45),
        lean_front=front,
        lean_back=back,
        lean_side=side,
        see_through=u(0.35, 0.85),
        absorb=u(0.1, 0.8),
    )
    roof_x, roof_length = middle + (back - front) / 2, max(span - front - back, 0.6)
    roof = paint._replace(
        x=roof_x,
        bottom=height - 0.12,
        top=height,
        length=roof_length + 0.2,
        width=width - 2 * side - 0.05,
        lean_front=0.25,
        lean_back=0.15,
        lean_side=0.12,
    )
    solids = [
        paint,
        paint._replace(
            bottom=waist, top=belt, lean_front=u(0.15, 0.75), lean_back=u(0.03, 0.2), lean_side=0.05
        ),
        glass,
        roof,
        paint._replace(  # the middle pillars
            x=roof_x,
            bottom=belt,
            top=height - 0.1,
            length=0.14,
            width=width - 0.14,
            round_flat=99,
            lean_side=side,
            see_through=0.2,
        ),
        *_wheels(length, width, u(0.58, 0.75), (0.31, -0.3)),
    ]
    if style == "van" and rng.random() < 0.6:
        panels = {"x": middle - 0.6, "length": span - 1.2, "lean_front": 0, "see_through": 0}
        solids.append(glass._replace(absorb=absorb, **panels))
    for y in (1, -1):
        seat = Solid(roof_x + u(-0.3, 0.3), y * 0.38, belt - 0.1, belt + u(0.2, 0.42), 0.3, 0.4)
        mirror = Solid(middle + span / 2 - 0.5, y * width / 2, belt, belt + 0.14, 0.12, 0.24)
        plate = Solid(y * (length / 2 - 0.02), 0, waist - 0.15, waist, 0.06, 0.45, albedo=0.95)
        solids += [seat._replace(absorb=0.2, albedo=0.1), mirror, plate]
    return Body((length + 0.04, width + 0.04, height), VEHICLE, solids)


def truck(rng: Random, length: float | None = None) -> Body:
    """A box lorry, a flatbed, an articulated lorry or a bus."""
    u = rng.uniform
    plain = length is not None
    length = length or rng.choice((u(5.8, 8), u(7, 12.5), u(10, 18)))
    width, height = u(2.15, 2.6), u(2.6, 3.3) + min(length / 20, 0.7)
    paint = Solid(0, 0, u(0.3, 0.45), height, length, width, absorb=u(0, 0.2), albedo=u(0.1, 0.7))
    solids = _wheels(length, width, 1.0, (0.36, -0.28, -0.28 + 1.2 / length))
    if plain or (9 < length < 14 and rng.random() < 0.5):
        glass = paint._replace(bottom=1.4, top=height - 0.5, see_through=0 if plain else 0.55)
        solids += [paint._replace(top=1.4), glass, paint._replace(bottom=height - 0.5)]
    else:
        cab = u(1.7, 2.6)
        cab_top = height - u(0, 0.8)
        load_top = height if rng.random() < 0.8 else u(1.3, 2.0)
        solids += [
            paint._replace(x=(length - cab) / 2, top=cab_top, length=cab, lean_front=u(0.1, 0.9)),
            paint._replace(x=-cab / 2 - 0.1, bottom=1.0, top=load_top, length=length - cab - 0.2),
            Solid(0, 0, 0.5, 1.0, length - 0.2, width * u(0.45, 0.9), absorb=0.2, albedo=0.1),
        ]
        height = max(cab_top, load_top)
    return Body((length, width, height), VEHICLE, solids)


def pedestrian(rng: Random) -> Body:
    u = rng.uniform
    height = rng.gauss(1.73, 0.1) if rng.random() < 0.93 else u(1.1, 1.5)
    stride, shoulders = u(0, 0.3), u(0.38, 0.55)
    torso = Solid(
        0,
        0,
        0.45 * height,
        0.87 * height,
        u(0.24, 0.42),
        shoulders,
        1.05,
        1.6,
        absorb=u(0, 0.3),
        albedo=u(0.05, 0.5),
    )
    solids = [torso, Solid(0.02, 0, height - 0.26, height, 0.21, 0.18, *BALL)]
    for y in (1, -1):
        limb = torso._replace(round_up=9)
        solids += [
            limb._replace(
                x=y * stride, y=y * 0.1, bottom=0, top=0.3 * height, length=0.15, width=0.14
            ),
            limb._replace(
                x=y * stride / 2,
                y=y * 0.1,
                bottom=0.28 * height,
                top=height / 2,
                length=0.2,
                width=0.18,
            ),
            limb._replace(
                x=-y * stride / 2,
                y=y * (shoulders / 2 + 0.04),
                top=0.8 * height,
                length=0.12,
                width=0.1,
            ),
        ]
    return Body((0.55 + 1.4 * stride, shoulders + 0.2, height), PEDESTRIAN, solids)


def bicycle(x: float, y: float, yaw: float) -> Solid:
    return Solid(x, y, 0, 1.0, 1.75, 0.16, 1.3, 1.3, yaw, see_through=0.55, albedo=0.2)


def cyclist(rng: Random) -> Body:
    """Labelled as a pedestrian: the class covers everyone outside a vehicle."""
    rider = pedestrian(rng)
    crouch = rng.uniform(0.1, 0.35)
    solids = [
        part._replace(x=part.x / 2 - 0.25 + crouch * part.top / 1.7, bottom=max(part.bottom, 0.2))
        for part in rider.solids
    ]
    return Body((1.75, 0.65, rider.size[2]), PEDESTRIAN, [*solids, bicycle(0, 0, 0)])


def place(solid: Solid, x: float, y: float, yaw: float) -> Solid:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return solid._replace(
        x=x + solid.x * cos - solid.y * sin,
        y=y + solid.x * sin + solid.y * cos,
        yaw=solid.yaw + yaw,
    )
