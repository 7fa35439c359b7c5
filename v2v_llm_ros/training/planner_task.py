"""The loss by which the planner imitates drivers."""

from torch import Tensor, nn

from v2v_llm_ros.planning.paths import WAYPOINT_STEP
from v2v_llm_ros.reasoning.planner import Planner


class Objective(nn.Module):
    def __init__(self, planner: Planner) -> None:
        super().__init__()
        self.network = planner

    def forward(self, batch: list[Tensor]) -> dict[str, Tensor]:
        *situation, stations, offsets = (part.to(next(self.parameters()).device) for part in batch)
        speeds, drift = self.network(*situation)
        # A speed below zero is a stop; the slight slope lets a wrong stop be unlearned.
        error = (nn.functional.leaky_relu(speeds, 0.03) * WAYPOINT_STEP).cumsum(dim=1) - stations
        return {"along": error.abs().mean(), "across": (drift - offsets).abs().mean()}
