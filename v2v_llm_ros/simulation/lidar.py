"""A spinning LiDAR, ray-cast against terrain and solids."""

import math
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from numba import njit

MIN_RANGE, MAX_RANGE = 0.5, 110.0  # a solid that the sensor is inside of is not seen
GROUND = -1


@dataclass(frozen=True)
class Lidar:
    elevations: np.ndarray  # radians, rising
    columns: int
    height: float  # above the road
    noise: float = 0.02  # metres
    ground_range: float = 60.0  # beyond this, asphalt stops reflecting
    dropout: float = 0.02
    gain: float = 1.0  # of intensity; zero for a sensor that reports none


def _beams(*runs: tuple[float, float, int]) -> np.ndarray:
    return np.radians(np.concatenate([np.linspace(*run) for run in runs]))


# The beam patterns of common 32 to 128 beam sensors: lowest, highest and count of each run.
PATTERNS = (
    _beams((-24.3, -8.8, 32), (-8.3, 2.2, 32)),
    _beams((-24.3, -8.8, 32), (-8.3, 2.2, 32)),
    _beams((-25, -19, 2), (-14, -7, 8), (-6, 2, 25), (3, 15, 5)),
    _beams((-25, -19, 2), (-14, -7, 8), (-6, 2, 49), (3, 15, 5)),
    _beams((-25, -15.6, 2), (-11.3, -4.7, 6), (-4, 1.7, 18), (2.3, 15, 6)),
    _beams((-30.7, 10.7, 32)),
    _beams((-16.6, 16.6, 64)),
    _beams((-22.5, 22.5, 128)),
)


def random_lidar(rng: Random, roadside: bool = False) -> Lidar:
    elevations = rng.choice(PATTERNS) * rng.uniform(0.9, 1.1)
    jitter = np.array([rng.gauss(0, 0.0006) for _ in elevations])
    return Lidar(
        np.sort(elevations + jitter + rng.gauss(0, 0.005)),
        columns=rng.randint(900, 2200 if len(elevations) < 100 else 1100),
        height=rng.uniform(2.5, 6) if roadside else min(max(rng.gauss(1.85, 0.22), 1.35), 2.45),
        noise=rng.uniform(0.005, 0.035),
        ground_range=rng.uniform(25, 100),
        dropout=rng.choice((0.01, 0.03, rng.uniform(0, 0.25))),
        gain=rng.choice((0, rng.uniform(0.3, 1.5), rng.uniform(0.7, 1.3))),
    )


def coarse(lidar: Lidar) -> Lidar:
    """A sensor with about a quarter of the rays that could meet a road user."""
    useful = lidar.elevations[(lidar.elevations > -0.3) & (lidar.elevations < 0.05)]
    return replace(lidar, elevations=useful[::2].copy(), columns=lidar.columns // 2)


@njit(cache=True, fastmath=True, inline="always")
def _clip(near: float, far: float, slope: float, room: float) -> tuple[float, float]:
    """Narrows [near, far] to where slope * t <= room."""
    if slope > 1e-9:
        return near, min(far, room / slope)
    if slope < -1e-9:
        return max(near, room / slope), far
    return (near, far) if room >= 0 else (1.0, 0.0)


@njit(cache=True, fastmath=True)
def _cast_ground(terrain, origin, azimuths, slopes, tilts, ranges):  # type: ignore[no-untyped-def]
    """Marches out along each column; its beams meet the ground in order."""
    for column, azimuth in enumerate(azimuths):
        cos, sin = math.cos(azimuth), math.sin(azimuth)
        beam, before, z_before, reach = 0, 0.0, 0.0, 0.0
        while reach < MAX_RANGE * 1.2 and beam < len(slopes):
            x, y, z = origin[0] + reach * cos, origin[1] + reach * sin, -origin[2]
            for wave in terrain:
                z += wave[0] * math.sin(wave[1] * x + wave[2] * y + wave[3])
            while reach > 0 and beam < len(slopes) and (slopes[beam] + tilts[column]) * reach <= z:
                slope = slopes[beam] + tilts[column]
                above, below = slope * before - z_before, z - slope * reach
                ranges[column, beam] = before + (reach - before) * above / max(above + below, 1e-9)
                beam += 1
            before, z_before, reach = reach, z, reach * 1.2 + 2


@njit(cache=True, fastmath=True)
def _cast_solids(solids, azimuths, slopes, tilts, ranges, hits):  # type: ignore[no-untyped-def]
    """Tries each solid on the rays that can reach it. Ranges are horizontal."""
    columns, step = len(azimuths), 2 * math.pi / len(azimuths)
    for index, solid in enumerate(solids):
        x, y, bottom, top, length, width, round_flat, round_up, yaw = solid[:9]
        front, back, side, see_through, _, depth = solid[9:15]
        hx, hy, hz, z = length / 2, width / 2, (top - bottom) / 2, (top + bottom) / 2
        distance, radius = math.hypot(x, y), math.hypot(hx, hy)
        spread = math.asin(radius / distance) if distance > radius else math.pi
        bearing = math.atan2(y, x) - azimuths[0]
        ox, oy = -x * math.cos(yaw) - y * math.sin(yaw), x * math.sin(yaw) - y * math.cos(yaw)
        rx, ry, rz = hx * round_flat, hy * round_flat, hz * round_up
        front, back, side = front / (2 * hz), back / (2 * hz), side / (2 * hz)
        for turn in range(
            math.ceil((bearing - spread) / step), math.ceil((bearing + spread) / step)
        ):
            column = turn % columns
            dx, dy = math.cos(azimuths[column] - yaw), math.sin(azimuths[column] - yaw)
            enter, leave = _clip(MIN_RANGE, MAX_RANGE, dx, hx - ox)
            enter, leave = _clip(enter, leave, -dx, hx + ox)
            enter, leave = _clip(enter, leave, dy, hy - oy)
            enter, leave = _clip(enter, leave, -dy, hy + oy)
            if enter >= leave:
                continue
            lowest = min(bottom / enter, bottom / leave) - tilts[column]
            highest = max(top / enter, top / leave) - tilts[column]
            for beam in range(np.searchsorted(slopes, lowest), len(slopes)):
                if slopes[beam] > highest:
                    break
                if ranges[column, beam] <= enter:
                    continue
                dz = slopes[beam] + tilts[column]
                near, far = _clip(enter, leave, dz, top)
                near, far = _clip(near, far, -dz, -bottom)
                if front + back + side > 0:
                    near, far = _clip(near, far, dx + front * dz, hx - ox + front * bottom)
                    near, far = _clip(near, far, back * dz - dx, hx + ox + back * bottom)
                    near, far = _clip(near, far, dy + side * dz, hy - oy + side * bottom)
                    near, far = _clip(near, far, side * dz - dy, hy + oy + side * bottom)
                if round_flat < 9:
                    a = (dx / rx) ** 2 + (dy / ry) ** 2 + (dz / rz) ** 2
                    b = ox * dx / rx**2 + oy * dy / ry**2 - z * dz / rz**2
                    root = b * b - a * ((ox / rx) ** 2 + (oy / ry) ** 2 + (z / rz) ** 2 - 1)
                    if root <= 0:
                        continue
                    near = max(near, (-b - math.sqrt(root)) / a)
                    far = min(far, (-b + math.sqrt(root)) / a)
                if not MIN_RANGE < near < far or (
                    see_through > 0 and np.random.random() < see_through
                ):
                    continue
                if depth > 0:
                    near += np.random.exponential(depth)
                if near < min(far, ranges[column, beam]):
                    ranges[column, beam], hits[column, beam] = near, index


@njit(cache=True, fastmath=True)
def _cast(terrain, solids, origin, heading, slopes, lean, columns, quality, seed):  # type: ignore[no-untyped-def]
    np.random.seed(seed)
    noise, ground_range, dropout, gain = quality
    azimuths = heading + (np.arange(columns) + np.random.random()) * 2 * np.pi / columns
    tilts = lean[0] * np.cos(azimuths) + lean[1] * np.sin(azimuths)
    ranges, hits = np.full((columns, len(slopes)), 1e9), np.full((columns, len(slopes)), GROUND)
    _cast_ground(terrain, origin, azimuths, slopes, tilts, ranges)
    _cast_solids(solids, azimuths, slopes, tilts, ranges, hits)
    points = np.empty((ranges.size, 4), np.float32)
    owners = np.empty(ranges.size, np.int64)
    count = 0
    biases, asphalt = np.random.randn(len(slopes)) * noise * 0.7, np.random.uniform(0.05, 0.35)
    for column, azimuth in enumerate(azimuths):
        cos, sin = math.cos(azimuth), math.sin(azimuth)
        for beam in range(len(slopes)):
            reach, hit = ranges[column, beam], hits[column, beam]
            if reach > MAX_RANGE:
                continue
            if hit == GROUND:
                lost, albedo = (reach / ground_range) ** 4, asphalt
            else:
                lost, albedo = solids[hit, 13] * (0.7 + reach / 70), solids[hit, 15]
            if np.random.random() < lost + dropout:
                continue
            reach += biases[beam] + noise * np.random.randn()
            points[count, 0], points[count, 1] = reach * cos, reach * sin
            points[count, 2] = reach * (slopes[beam] + tilts[column])
            points[count, 3] = min(gain * albedo * (0.4 + 1.2 * np.random.random()), 1.0)
            owners[count] = hit
            count += 1
    return points[:count], owners[:count]


def sweep(
    lidar: Lidar, pose: np.ndarray, terrain: np.ndarray, solids: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """(N, 4) points in the sensor's frame, and the solid (or GROUND) that each is on.

    `solids` holds rows of `Solid` in the map frame, with absolute heights.
    """
    origin = pose[:3, 3].copy()
    relative = solids.copy()
    relative[:, :4] -= origin[[0, 1, 2, 2]]
    distance = np.hypot(relative[:, 0], relative[:, 1])
    order = np.argsort(distance)[: np.count_nonzero(distance < MAX_RANGE)]
    quality = (lidar.noise, lidar.ground_range, lidar.dropout, float(lidar.gain))
    heading, lean = math.atan2(pose[1, 0], pose[0, 0]), -pose[:2, 2] / pose[2, 2]
    slopes = np.tan(lidar.elevations)
    points, owners = _cast(
        terrain, relative[order], origin, heading, slopes, lean, lidar.columns, quality, seed
    )
    points[:, :3] = points[:, :3] @ pose[:3, :3].astype(np.float32)
    return points, np.append(order, GROUND)[owners]
