"""The default solver, which is a beam search and then swaps; and exhaustive search."""

from itertools import combinations
from math import comb

import numpy as np

from v2v_llm_ros.coalition import powers
from v2v_llm_ros.coalition.problem import RIDGE, Case, Coalition
from v2v_llm_ros.errors import InputError

BEAM = 24
CLOSE = 0.002  # estimates nearer than this are told apart by exact powers
MAX_SWAPPED = 32  # members; a larger coalition is left as the beam found it
MAX_COALITIONS = 200_000  # for exhaustive search
_SHARES = np.geomspace(1e-3, 1, 80)  # of the most power
_PRICES = np.concatenate([[0], np.geomspace(0.01, 30, 37), np.geomspace(100, 1e8, 10)])


class _Estimate:
    """Puts a price on power, so that links can be judged one at a time.

    At any price, the links' best surpluses and the budget's cost add up to a bound on the best
    network score. The least of those bounds is that score, wherever the links' worth is concave.
    """

    def __init__(self, case: Case, equal_power: bool = False) -> None:
        self.case, share = case, min(case.p_max, case.p_total / case.k)
        levels = np.array([share]) if equal_power else _SHARES * case.most_power
        worth = case.worth(np.arange(len(case))[:, None], levels)
        prices = _PRICES * np.median(case.rate) / case.most_power / 3
        spare = min(case.p_total / case.k, case.most_power) - levels
        self.surplus = (worth[:, None] + prices[:, None] * spare).max(axis=2)  # (N, prices)

    def _value(self, diversity: np.ndarray, surplus: np.ndarray) -> np.ndarray:
        weight = self.case.w_diversity
        return weight * diversity + (1 - weight) * surplus.min(axis=-1) / self.case.k

    def of(self, sets: np.ndarray) -> np.ndarray:
        return self._value(self.case.diversity(sets), sum(self.surplus[each] for each in sets.T))  # type: ignore[arg-type]

    def best_extensions(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best distinct ways to add one helper to any of (B, m) sets, and their estimates."""
        kernel, rows = self.case.kernel, np.arange(len(sets))[:, None]
        shared = kernel[sets]
        explained = (
            shared * (np.linalg.inv(kernel[sets[:, :, None], sets[:, None]]) @ shared)
        ).sum(1)
        values = self._value(
            self.case.diversity(sets)[:, None]
            + np.log(np.maximum(kernel.diagonal() - explained, RIDGE / 2)),
            self.surplus[sets].sum(axis=1)[:, None] + self.surplus,
        )
        values[rows, sets] = -np.inf
        order = np.argsort(-values, axis=None, kind="stable")[
            : min(3 * BEAM, values.size - sets.size)
        ]
        parents, added = np.divmod(order, len(kernel))
        grown = np.sort(np.column_stack([sets[parents], added]), axis=1)
        first = {row.tobytes(): index for index, row in reversed(list(enumerate(grown)))}
        kept = sorted(first.values())[:BEAM]
        return grown[kept], values.ravel()[order[kept]]


def _finalists(estimate: _Estimate) -> np.ndarray:
    k, sets = estimate.case.k, np.empty((1, 0), int)
    if k == len(estimate.case):
        return np.arange(k)[None]
    for _ in range(k):
        sets, values = estimate.best_extensions(sets)
    leave_one_out = np.nonzero(~np.eye(k, dtype=bool))[1].reshape(k, k - 1)
    for _ in range(4 * k if k <= MAX_SWAPPED else 0):
        swapped, better = estimate.best_extensions(sets[0][leave_one_out])
        if better[0] <= values[0] + 1e-9:
            break
        sets, values = swapped, better
    return sets[values >= values[0] - CLOSE][:2]


def beam_search(case: Case) -> Coalition:
    found = (case.coalition(each, powers.best(case, each)) for each in _finalists(_Estimate(case)))
    return max(found, key=lambda coalition: coalition.value)


def at_equal_power(case: Case) -> np.ndarray:
    return _finalists(_Estimate(case, equal_power=True))[0]


def exhaustive(case: Case) -> Coalition:
    """Tries every coalition, but finds exact powers only for those whose bound could win."""
    most = MAX_COALITIONS * 100 // max(case.k**2, 100)  # large ones take more memory
    if comb(len(case), case.k) > most:
        raise InputError(f"exhaustive search is for at most {most:,} coalitions of {case.k}")
    sets = np.array(list(combinations(range(len(case)), case.k)))
    bounds, best = _Estimate(case).of(sets), Coalition(sets[0], np.empty(0), -np.inf)
    slack = 0.005 * case.rate.max() * (1 - case.w_diversity)  # the bounds come from a grid
    for index in np.argsort(-bounds):
        if bounds[index] + slack <= best.value:
            break
        found = case.coalition(sets[index], powers.best(case, sets[index]))
        best = max(best, found, key=lambda coalition: coalition.value)
    return best
