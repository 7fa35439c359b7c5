"""BEV-Planner (Li et al., 2024): one query attends to the fused map, and an MLP gives waypoints."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from v2v_llm_ros import weight_files
from v2v_llm_ros.baselines.network import locate
from v2v_llm_ros.fusion.motion import Motion
from v2v_llm_ros.fusion.scene import Source
from v2v_llm_ros.planning.paths import WAYPOINTS

KIND, MAPS_FROM = "bev_planner", "cobevt"
WIDTH = 64


def describe(motion: Motion) -> np.ndarray:
    """Every planner in the comparison knows its own motion."""
    speed = motion.speed / 10
    values = (
        speed,
        motion.acceleration / 2,
        motion.turn_rate * speed * 5,
        motion.course * speed * 10,
    )
    return np.array(values, np.float32)


class BevPlanner(nn.Module):
    def __init__(self, shape: tuple[int, ...]) -> None:
        """For pooled maps of that shape: channels, rows and columns."""
        super().__init__()
        self.shape, self.projector = shape, nn.Linear(shape[0], WIDTH)
        self.places = nn.Sequential(nn.Linear(2, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))
        self.query = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.attention = nn.MultiheadAttention(WIDTH, 4, batch_first=True)
        self.head = nn.Sequential(
            nn.Linear(WIDTH + 4, 128), nn.GELU(), nn.Linear(128, 2 * WAYPOINTS)
        )

    def forward(self, maps: Tensor, motions: Tensor) -> Tensor:
        """(B, C, H, W) and (B, 4) to (B, WAYPOINTS, 2) metres."""
        axes = (torch.linspace(-4, 4, size, device=maps.device) for size in maps.shape[2:])
        cells = self.projector(maps.flatten(2).mT.float()) + self.places(
            torch.cartesian_prod(*axes)
        )
        seen = self.attention(self.query.expand(len(maps), -1, -1), cells, cells)[0][:, 0]
        steps = self.head(torch.cat([seen, motions], dim=1)).view(-1, WAYPOINTS, 2)
        return (steps * steps.new_tensor([5.0, 1.0])).cumsum(dim=1)

    @torch.no_grad()
    def plan(self, source: Source) -> np.ndarray:
        """`source` holds a report of intermediate fusion."""
        assert source.features.head_maps is not None and source.motion
        inputs = source.features.head_maps, describe(source.motion)
        return self(*(torch.from_numpy(part)[None] for part in inputs))[0].double().numpy()

    def save(self, path: Path) -> None:
        weight_files.save(path, KIND, self.state_dict(), {"shape": self.shape})


def load_bev_planner(folder: Path | str | None = None) -> BevPlanner:
    path = locate(KIND, folder)
    with weight_files.loading(path, "fusion"):
        tensors, config = weight_files.read(path, KIND)
        planner = BevPlanner(tuple(config["shape"]))
        planner.load_state_dict(tensors)
    return planner.eval()
