"""Groups points into pillars with PyTorch: the CPU path, and the reference for the kernels."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from v2v_llm_ros.perception import presets as grid


@dataclass(frozen=True)
class Pillars:
    """The occupied pillars of a batch of clouds."""

    points: Tensor  # (N, 4), sorted by pillar
    counts: Tensor  # (P,) points in each pillar
    owners: Tensor  # (N,) pillar of each point
    cells: Tensor  # (P,) index into (clouds, ROWS, COLUMNS)
    clouds: int

    def reduce(self, values: Tensor, how: str) -> Tensor:
        """(N, C) per point to (P, C) per pillar."""
        index = self.owners[:, None].expand_as(values)
        result = values.new_zeros(len(self.cells), values.shape[1])
        return result.scatter_reduce(0, index, values, how, include_self=False)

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


def _cells(points: Tensor) -> Tensor:
    """Each point's cell; negative for one that is out of range, not finite or on the vehicle."""
    x, y, z = points[:, :3].T.contiguous()
    usable = (
        (x.abs() < grid.X_LIMIT) & (y.abs() < grid.Y_LIMIT) & (z > grid.Z_MIN) & (z < grid.Z_MAX)
    )
    usable &= ~grid.on_own_body(x, y)
    pillar = x.new_tensor([grid.PILLAR])  # a tensor, so that every device really divides
    column = ((x + grid.X_LIMIT) / pillar).int().clamp_(max=grid.COLUMNS - 1)
    row = ((y + grid.Y_LIMIT) / pillar).int().clamp_(max=grid.ROWS - 1)
    return torch.where(usable, row * grid.COLUMNS + column, -1)


def pillarise(clouds: Sequence[Tensor]) -> Pillars:
    """Keeps up to POINTS_PER_PILLAR points a pillar from (N, 4) clouds, the same on every run."""
    device = clouds[0].device
    shuffled = [
        cloud.index_select(0, torch.arange(len(cloud), device=device) * grid.SHUFFLE % len(cloud))
        for cloud in clouds
    ]
    points = torch.cat(shuffled)
    sizes = torch.tensor([len(cloud) for cloud in clouds], device=device)
    first_cell = torch.repeat_interleave(sizes, output_size=len(points)).int() * grid.CELLS
    cells = _cells(points)
    cells, order = torch.where(cells < 0, -1, cells + first_cell).sort(stable=True)
    earlier = torch.cat([cells.new_full((grid.POINTS_PER_PILLAR,), -1), cells])[: len(cells)]
    kept = (cells != earlier).nonzero()[:, 0]
    cells, owners, counts = cells.index_select(0, kept).unique_consecutive(
        return_inverse=True, return_counts=True
    )
    points = points.index_select(0, order.index_select(0, kept))
    return Pillars(points, counts, owners, cells.long(), len(clouds))
