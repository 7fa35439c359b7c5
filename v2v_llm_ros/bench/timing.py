"""Measures a call."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch


@dataclass(frozen=True)
class Row:
    stage: str
    median_ms: float | None = None
    p95_ms: float | None = None
    baseline_ms: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return self.baseline_ms / self.median_ms if self.baseline_ms and self.median_ms else None


def measure_stages(
    stages: Sequence[Callable[[], object]], seconds: float = 1.5, warm_up: int = 3, most: int = 300
) -> list[tuple[float, float]]:
    """The median and 95th percentile in milliseconds: of the stages in turn, then of each.

    They run for about `seconds`, and at least three times.
    """
    laps: list[list[float]] = []
    while len(laps) < warm_up + 3 or (
        sum(lap[0] for lap in laps[warm_up:]) < seconds and len(laps) < warm_up + most
    ):
        marks = [time.perf_counter()]
        for stage in stages:
            stage()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            marks.append(time.perf_counter())
        laps.append([marks[-1] - marks[0], *np.diff(marks)])
    medians, highs = np.percentile(laps[warm_up:], (50, 95), axis=0) * 1e3
    return list(zip(medians.tolist(), highs.tolist(), strict=True))


def measure(
    call: Callable[[], object], seconds: float = 1.5, warm_up: int = 3, most: int = 300
) -> tuple[float, float]:
    return measure_stages([call], seconds, warm_up, most)[0]
