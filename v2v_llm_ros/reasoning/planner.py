"""The learned planner: a correction to the kinematic rollout, given the objects judged real."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from v2v_llm_ros import weight_files
from v2v_llm_ros.planning.paths import WAYPOINT_STEP, WAYPOINTS
from v2v_llm_ros.planning.pilot import Brief
from v2v_llm_ros.planning.situation import NEAREST, OBJECT_INPUTS, OWN_INPUTS, describe

DECISIVE = 6.0  # metres; a larger correction, such as braking for something, is not slight


def _mlp(before: int, width: int, after: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(before, width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.ReLU(),
        nn.Linear(width, after),
    )


class Planner(nn.Module):
    def __init__(self, trust: float = 1.0) -> None:
        """`trust` is the share of a slight correction that applies to a vehicle with no route."""
        super().__init__()
        self.trust = trust
        self.threats = _mlp(OWN_INPUTS + OBJECT_INPUTS, 96, 32)
        self.head = _mlp(OWN_INPUTS + 32, 128, 3 * WAYPOINTS)

    def forward(
        self, own: Tensor, objects: Tensor, speeds: Tensor, turning: Tensor
    ) -> tuple[Tensor, Tensor]:
        """(B, WAYPOINTS) speeds along the path, which may be negative, and offsets to its left."""
        paired = torch.cat([objects, own[:, None].expand(-1, NEAREST, -1)], dim=2)
        threat = (self.threats(paired).relu() * objects[:, :, :1]).amax(dim=1)
        change, steering = self.head(torch.cat([own, threat], dim=1)).split(
            [WAYPOINTS, 2 * WAYPOINTS], dim=1
        )
        drift = (steering.view(-1, WAYPOINTS, 2) * turning[:, None]).sum(dim=2).cumsum(dim=1) * 0.2
        return speeds + change.cumsum(dim=1) * 0.5, (drift * speeds * WAYPOINT_STEP).cumsum(dim=1)

    @torch.no_grad()
    def propose(self, briefs: Sequence[Brief]) -> list[np.ndarray]:
        """(WAYPOINTS, 2) waypoints for each."""
        batch = [
            torch.from_numpy(np.stack(part)) for part in zip(*map(describe, briefs), strict=True)
        ]
        speeds, offsets = (part.double().numpy() for part in self(*batch))
        rollout = batch[2].numpy()
        change = speeds.clip(0) - rollout
        slight = np.exp(-((change.sum(axis=1, keepdims=True) * WAYPOINT_STEP / DECISIVE) ** 4))
        trust = 1 - (1 - self.trust) * slight * [[brief.cruise is None] for brief in briefs]
        speeds, offsets = rollout + trust * change, trust * offsets
        # Sideways drift stops when the vehicle does.
        steps = speeds * WAYPOINT_STEP
        drift = np.diff(offsets, prepend=0).clip(-0.6 * steps, 0.6 * steps)
        return [
            brief.path.place(*moves)
            for brief, *moves in zip(briefs, steps.cumsum(1), drift.cumsum(1), strict=True)
        ]

    def save(self, path: Path) -> None:
        weight_files.save(path, "planner", self.state_dict(), {"trust": self.trust})


def load_planner(weights: Path | str | None = None) -> Planner:
    path = weight_files.locate("planner", weights)
    with weight_files.loading(path, "planner"):
        tensors, config = weight_files.read(path, "planner")
        planner = Planner(**config)
        planner.load_state_dict(tensors)
    return planner.eval()
