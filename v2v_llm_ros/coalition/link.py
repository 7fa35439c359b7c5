"""Emulates the paper's channel: loss by distance and power, a rate, and a delay."""

import heapq
import itertools
from random import Random
from typing import Generic, TypeVar

from v2v_llm_ros import limits
from v2v_llm_ros.coalition.problem import reliability
from v2v_llm_ros.settings import CoalitionSettings

T = TypeVar("T")
BACKLOG = 0.2  # seconds of airtime that a sender queues; it drops what comes on top


class Link(Generic[T]):
    def __init__(self, settings: CoalitionSettings, seed: int = 0) -> None:
        self.settings, self._rng, self._order = settings, Random(seed), itertools.count()
        self._busy_until: dict[str, float] = {}
        self._in_flight: list[tuple[float, int, T]] = []

    def clear(self) -> None:
        self._busy_until.clear()
        self._in_flight.clear()

    def send(
        self,
        message: T,
        sender: str,
        size: int,
        distance: float,
        power: float | None,
        rate: float,
        now: float,
    ) -> bool:
        """Whether `size` bytes will arrive, at `rate` Mbit/s and `power`, or else the most."""
        self._busy_until = {name: end for name, end in self._busy_until.items() if end > now}
        start = self._busy_until.get(sender, now)
        if start > now + BACKLOG or rate <= 0 or len(self._in_flight) >= 32 * limits.MAX_AGENTS:
            return False
        end = self._busy_until[sender] = start + 8 * size / (rate * 1e6)
        chance = reliability(self.settings.path_loss(distance), power or self.settings.p_max)
        if not self._rng.random() < chance:
            return False
        heapq.heappush(
            self._in_flight, (end + self.settings.link_delay, next(self._order), message)
        )
        return True

    def arrived(self, now: float) -> list[T]:
        messages = []
        while self._in_flight and self._in_flight[0][0] <= now:
            messages.append(heapq.heappop(self._in_flight)[2])
        return messages

    def next_arrival(self) -> float | None:
        return self._in_flight[0][0] if self._in_flight else None
