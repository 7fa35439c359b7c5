"""Groups points into pillars on the host, keeping the same points as the CUDA kernels do."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from v2v_llm_ros.compiled import Floats, Indices, compiled
from v2v_llm_ros.perception import presets as grid


class Pillars(NamedTuple):
    """The occupied pillars of a batch of clouds."""

    points: Tensor  # (N, 4), sorted by pillar
    counts: Tensor  # (P,) points in each pillar
    cells: Tensor  # (P,) index into (clouds, ROWS, COLUMNS)
    clouds: int

    def to(self, device: torch.device) -> "Pillars":
        points, counts, cells = (part.to(device, non_blocking=True) for part in self[:3])
        return Pillars(points, counts, cells, self.clouds)

    def owners(self) -> Tensor:
        """(N,) the pillar of each point."""
        return torch.repeat_interleave(self.counts, output_size=len(self.points))

    def origins(self) -> Tensor:
        """(P, 6): each pillar's mean point, then its centre."""
        mean = torch.segment_reduce(self.points, "mean", lengths=self.counts, unsafe=True)[:, :3]
        x = (self.cells % grid.COLUMNS + 0.5) * grid.PILLAR - grid.X_LIMIT
        y = (self.cells // grid.COLUMNS % grid.ROWS + 0.5) * grid.PILLAR - grid.Y_LIMIT
        z = torch.full_like(x, (grid.Z_MIN + grid.Z_MAX) / 2)
        return torch.cat([mean, torch.stack([x, y, z], dim=1)], dim=1)

    def heights(self) -> Tensor:
        """(2, CELLS): each cell's lowest and highest z in one cloud; ±infinity where empty."""
        result = self.points.new_tensor([[torch.inf], [-torch.inf]]).repeat(1, grid.CELLS)
        z = self.points[:, 2].contiguous()
        for row, how in zip(result, ("min", "max"), strict=True):
            row[self.cells] = torch.segment_reduce(z, how, lengths=self.counts, unsafe=True)
        return result


@compiled
def _cells(points: Floats, shift: float) -> np.ndarray:
    """Each point's cell; CELLS for one that is out of range, not finite or on the vehicle."""
    x_limit, y_limit = np.float32(grid.X_LIMIT), np.float32(grid.Y_LIMIT)  # the GPU's precision
    pillar, (rear, front, side) = np.float32(grid.PILLAR), np.array(grid.OWN_BODY, np.float32)
    cells = np.full(len(points), grid.CELLS, np.int32)
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2] + np.float32(shift)
        inside = abs(x) < x_limit and abs(y) < y_limit and grid.Z_MIN < z < grid.Z_MAX
        if inside and not (rear <= x <= front and abs(y) <= side):
            column = min(int((x + x_limit) / pillar), grid.COLUMNS - 1)
            cells[index] = min(int((y + y_limit) / pillar), grid.ROWS - 1) * grid.COLUMNS + column
    return cells


@compiled
def _group(points: Floats, shift: float) -> tuple[Floats, Indices, Indices]:
    """A counting sort, of the first points that the shuffle brings to each pillar."""
    cells, total = _cells(points, shift), len(points)
    room = np.full(grid.CELLS + 1, grid.POINTS_PER_PILLAR, np.int8)
    room[grid.CELLS] = 0
    chosen, used, index, step = np.empty(total, np.int32), 0, 0, grid.SHUFFLE % max(total, 1)
    for _ in range(total):  # without branches, which the shuffle would make unpredictable
        fits = room[cells[index]] > 0
        room[cells[index]] -= fits
        chosen[used] = index
        used += fits
        index += step - total * (index + step >= total)
    occupied = np.flatnonzero(room[: grid.CELLS] < grid.POINTS_PER_PILLAR)
    counts = grid.POINTS_PER_PILLAR - room[occupied].astype(np.int64)
    places, kept = np.empty(grid.CELLS, np.int32), np.empty((used, 4), np.float32)
    places[occupied] = counts.cumsum() - counts
    for index in chosen[:used]:
        place = places[cells[index]]
        places[cells[index]] += 1
        for column in range(4):
            kept[place, column] = points[index, column]
        kept[place, 2] += np.float32(shift)
    return kept, counts, occupied


def pillarise(clouds: Sequence[np.ndarray], shift: float = 0.0) -> Pillars:
    """Up to POINTS_PER_PILLAR points a pillar from (N, 4) clouds, raised by `shift`."""
    groups = (_group(np.require(cloud, np.float32, ("C", "W")), shift) for cloud in clouds)
    parts = ((kept, counts, k * grid.CELLS + at) for k, (kept, counts, at) in enumerate(groups))
    points, counts, cells = (
        torch.from_numpy(np.concatenate(each)) for each in zip(*parts, strict=True)
    )
    return Pillars(points, counts, cells, len(clouds))


@compiled
def pooled(points: Floats, counts: Indices, weight: Floats) -> Floats:
    """(P, C): the highest of `points @ weight` in each pillar."""
    result, index = np.full((len(counts), weight.shape[1]), -np.inf, np.float32), 0
    for pillar, count in enumerate(counts):
        highest = result[pillar]
        for _ in range(count):
            x, y, z, glow = points[index, 0], points[index, 1], points[index, 2], points[index, 3]
            for c in range(len(highest)):
                value = x * weight[0, c] + y * weight[1, c] + z * weight[2, c] + glow * weight[3, c]
                highest[c] = value if value > highest[c] else highest[c]
            index += 1
    return result
