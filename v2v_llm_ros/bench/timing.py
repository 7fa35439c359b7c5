"""Measures a call."""

import time
from collections.abc import Callable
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


def measure(
    call: Callable[[], object], seconds: float = 1.5, warm_up: int = 3, most: int = 300
) -> tuple[float, float]:
    """The median and 95th percentile in milliseconds, over about `seconds` and at least three
    calls.
    """
    times: list[float] = []
    while len(times) < warm_up + 3 or (
        sum(times[warm_up:]) < seconds and len(times) < warm_up + most
    ):
        started = time.perf_counter()
        call()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    median, high = np.percentile(times[warm_up:], (50, 95)) * 1e3
    return float(median), float(high)
