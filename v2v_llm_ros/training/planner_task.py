"""Trains either planner by imitation."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.planning.paths import WAYPOINT_STEP
from v2v_llm_ros.reasoning.planner import Planner
from v2v_llm_ros.training.bev_planner_task import BevObjective
from v2v_llm_ros.training.driving_examples import Example


def stacked(clips: Iterable[list[Example]]) -> list[Tensor]:
    examples = [example for clip in clips for example in clip]
    if not examples:
        raise InputError("a planner needs clips with poses, each over five seconds long")
    return [torch.from_numpy(np.stack(column)) for column in zip(*examples, strict=True)]


class Objective(nn.Module):
    def __init__(self, planner: Planner) -> None:
        super().__init__()
        self.planner = planner

    def forward(self, batch: list[Tensor]) -> dict[str, Tensor]:
        *situation, stations, offsets = (part.to(next(self.parameters()).device) for part in batch)
        speeds, drift = self.planner(*situation)
        # A speed below zero is a stop; the slight slope lets a wrong stop be unlearned.
        error = (nn.functional.leaky_relu(speeds, 0.03) * WAYPOINT_STEP).cumsum(dim=1) - stations
        return {"along": error.abs().mean(), "across": (drift - offsets).abs().mean()}


class PlannerTask:
    def __init__(
        self,
        kind: str,
        model: Objective | BevObjective,
        training: list[Tensor],
        held_out: list[Tensor],
    ) -> None:
        self.kind, self.model, self.planner = kind, model, model.planner
        self.training, self.held_out = training, held_out

    def rates(self) -> list[tuple[list[nn.Parameter], float]]:
        return [(list(self.planner.parameters()), 1.0)]

    def batch(self, seed: int, size: int) -> list[Tensor]:
        rows = torch.from_numpy(
            np.random.default_rng(seed).integers(len(self.training[0]), size=size)
        )
        return [column[rows] for column in self.training]

    def validate(self) -> float:
        """Minus the mean error in metres."""
        return -float(sum(self.model(self.held_out).values()))

    def save(self, path: Path) -> None:
        self.planner.save(path)
