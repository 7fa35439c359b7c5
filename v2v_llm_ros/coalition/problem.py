"""The coalition problem, and the value of an answer. docs/coalitions.md states it."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

RIDGE = 1e-6  # keeps identical views finite
DEAD = 1e-9  # a link less reliable than this, at the most power it could get, is no candidate
_MAX_FADE = 600.0  # keeps the energy of a hopeless power finite


class Coalition(NamedTuple):
    members: np.ndarray  # indices of helpers
    power: np.ndarray
    value: float


def gram(embeddings: np.ndarray) -> np.ndarray:
    """Of the rows at unit norm, with the ridge. A zero row stays zero."""
    scaled = embeddings / np.abs(embeddings).max(axis=1, keepdims=True, initial=1e-300)
    unit = scaled / np.linalg.norm(scaled, axis=1, keepdims=True).clip(1e-300)
    return unit @ unit.T + RIDGE * np.eye(len(unit))


def conditioned(kernel: np.ndarray) -> np.ndarray:
    """What is left of the other rows, given the first."""
    return kernel[1:, 1:] - np.outer(kernel[0, 1:], kernel[0, 1:]) / kernel[0, 0]


def reliability(path_loss: np.ndarray | float, power: np.ndarray | float) -> np.ndarray:
    """The chance that a message gets through, for a path loss of c·d^η."""
    return np.exp(-np.minimum(path_loss / power, _MAX_FADE))


@dataclass(frozen=True)
class Case:
    kernel: np.ndarray  # (N, N), from `gram`
    path_loss: np.ndarray  # (N,) c·d^η
    rate: np.ndarray  # (N,)
    payload: np.ndarray  # (N,)
    k: int
    p_max: float
    p_total: float
    w_diversity: float
    w_throughput: float

    def __len__(self) -> int:
        return len(self.rate)

    @property
    def most_power(self) -> float:
        return min(self.p_max, self.p_total)

    def alive(self) -> np.ndarray:
        works = reliability(self.path_loss, self.most_power) >= DEAD
        return np.flatnonzero(works & (self.rate > DEAD))

    def among(self, helpers: np.ndarray) -> Self:
        links = self.path_loss[helpers], self.rate[helpers], self.payload[helpers]
        return replace(
            self,
            kernel=self.kernel[np.ix_(helpers, helpers)],
            path_loss=links[0],
            rate=links[1],
            payload=links[2],
            k=min(self.k, len(helpers)),
        )

    def links(self, members: np.ndarray, power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Throughput and energy. The arguments broadcast."""
        through, rate = reliability(self.path_loss[members], power), self.rate[members]
        return rate * through, power * self.payload[members] / rate / through

    def worth(self, members: np.ndarray, power: np.ndarray) -> np.ndarray:
        """Each link's part of the network score."""
        throughput, energy = self.links(members, power)
        return self.w_throughput * throughput - (1 - self.w_throughput) * energy

    def slopes(self, members: np.ndarray, power: np.ndarray) -> np.ndarray:
        """Of `worth`, by the logarithm of the power."""
        (throughput, energy), fade = self.links(members, power), self.path_loss[members] / power
        return self.w_throughput * throughput * fade - (1 - self.w_throughput) * energy * (1 - fade)

    def diversity(self, members: np.ndarray) -> np.ndarray:
        """For (..., k) members."""
        return np.linalg.slogdet(self.kernel[members[..., :, None], members[..., None, :]])[1]

    def coalition(self, members: np.ndarray, power: np.ndarray) -> Coalition:
        network = self.worth(members, power).sum() / max(len(members), 1)
        value = self.w_diversity * self.diversity(members) + (1 - self.w_diversity) * network
        return Coalition(members, power, float(value))

    def feasible(self, power: np.ndarray) -> np.ndarray:
        """Cut to each limit, with room for rounding in the sum."""
        power = power.clip(self.most_power * 1e-12, self.p_max)
        return power * min(self.p_total * (1 - 1e-12) / max(power.sum(), 1e-300), 1)
