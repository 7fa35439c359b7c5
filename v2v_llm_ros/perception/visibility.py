"""How far the sensor sees free space on each bearing. It uses no learned weights."""

import numpy as np
import torch
from torch import Tensor

from v2v_llm_ros.geometry.boxes import unit_vectors
from v2v_llm_ros.perception import presets as grid
from v2v_llm_ros.perception.scene_map import BEARINGS

GROUND_Z = -1.8  # where the detectors expect the road
USUAL_GROUND = (-2.5, -1.2)
MAX_GRADE = 0.06  # the road may rise this fast unseen
OBSTACLE_HEIGHT, OVERHEAD_HEIGHT = 0.45, 2.3


def ground_shift(points: np.ndarray) -> float:
    """What to add to z to put the road where the detectors expect it; zero for a car's roof."""
    sample = points[:: len(points) // 1024 + 1 | 1, :3]
    sample = sample[(np.abs(sample) < 24).all(axis=1)]
    if len(sample) < 50:
        return 0.0
    cell = ((sample[:, :2] + 24) / 4).astype(int)
    lowest = np.full(13 * 13, np.inf, sample.dtype)
    np.minimum.at(lowest, cell[:, 0] * 13 + cell[:, 1], sample[:, 2])
    lowest = np.sort(lowest[lowest < np.inf])
    ground = float(lowest[len(lowest) // 3])
    return 0.0 if USUAL_GROUND[0] < ground < USUAL_GROUND[1] else GROUND_Z - ground


class FreeSpace:
    """Walks out along each bearing over the pillar grid, following the ground."""

    def __init__(self, device: torch.device) -> None:
        ranges = np.arange(1.0, np.hypot(grid.X_LIMIT, grid.Y_LIMIT), 0.75 * grid.PILLAR)
        directions = unit_vectors(np.arange(BEARINGS) * 2 * np.pi / BEARINGS)
        places = directions[:, None] * ranges[:, None] + [grid.X_LIMIT, grid.Y_LIMIT]
        column, row = np.floor(places / grid.PILLAR).astype(int).transpose(2, 0, 1)
        inside = (column >= 0) & (column < grid.COLUMNS) & (row >= 0) & (row < grid.ROWS)
        own_cell = grid.ROWS // 2 * grid.COLUMNS + grid.COLUMNS // 2  # always empty
        cells = np.where(inside, row * grid.COLUMNS + column, own_cell)
        self.cells = torch.tensor(cells.ravel(), device=device)
        self.ranges = torch.tensor(ranges, dtype=torch.float32, device=device)
        self.rise = self.ranges * MAX_GRADE

    def __call__(self, heights: Tensor) -> Tensor:
        """(2, CELLS) lowest and highest z to (BEARINGS,) metres; zero where nothing returned."""
        low, high = (row.index_select(0, self.cells).view(BEARINGS, -1) for row in heights)
        ground = (low - self.rise).cummin(dim=1).values.clamp(max=USUAL_GROUND[1]) + self.rise
        beneath = low < ground + OVERHEAD_HEIGHT
        blocked = beneath & (high > ground + OBSTACLE_HEIGHT)
        first_obstacle = torch.where(blocked, self.ranges, torch.inf).amin(dim=1)
        return torch.minimum(first_obstacle, (beneath * self.ranges).amax(dim=1))
