"""Trains a small network on examples that all fit in memory, as rows of equal shape."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


def stacked(groups: Iterable[Sequence[Any]]) -> list[Tensor]:
    """A tensor for each field of the examples."""
    examples = [example for group in groups for example in group]
    return [torch.from_numpy(np.stack(column)) for column in zip(*examples, strict=True)]


class RowsTask:
    def __init__(
        self, kind: str, model: nn.Module, training: list[Tensor], held_out: list[Tensor]
    ) -> None:
        """`model` is the objective. It holds what is trained, and saved, as `network`."""
        self.kind, self.model, self.training, self.held_out = kind, model, training, held_out

    def rates(self) -> list[tuple[list[nn.Parameter], float]]:
        return [(list(self.model.parameters()), 1.0)]

    def batch(self, seed: int, size: int) -> list[Tensor]:
        rows = torch.from_numpy(
            np.random.default_rng(seed).integers(len(self.training[0]), size=size)
        )
        return [column[rows] for column in self.training]

    def validate(self) -> float:
        """Minus the loss."""
        return -sum(loss.item() for loss in self.model(self.held_out).values())

    def save(self, path: Path) -> None:
        network: Any = self.model.network
        network.save(path)
