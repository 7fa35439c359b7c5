"""Powers for a given coalition: the best ones, and the paper's baselines."""

from collections.abc import Callable

import numpy as np

from v2v_llm_ros.coalition.problem import Case

Allocate = Callable[[Case, np.ndarray, np.random.Generator], np.ndarray]
LEVELS = 48  # of the first, global grid
ZOOMS, ZOOM, REACH = 4, 6, 9  # each finer grid, and its steps to each side


def _knapsack(worth: np.ndarray, budget: int) -> np.ndarray:
    """The column of each row that gives the most worth, with indices summing within `budget`."""
    rows, levels = worth.shape
    budget = min(budget, rows * (levels - 1))
    left = np.arange(budget + 1)[:, None] - np.arange(levels) + levels
    best, choices = np.concatenate([np.full(levels, -np.inf), np.zeros(budget + 1)]), []
    for row in worth:
        totals = best[left] + row
        choices.append(totals.argmax(axis=1))
        best[levels:] = totals.max(axis=1)
    chosen = np.empty(rows, int)
    for row in reversed(range(rows)):
        chosen[row] = choices[row][budget]
        budget -= chosen[row]
    return chosen


def best(case: Case, members: np.ndarray, _: object = None) -> np.ndarray:
    """A link's worth is not concave at low power, so this searches grids rather than slopes."""
    step = min(case.most_power / LEVELS, case.p_total / (8 * len(members)))
    lowest, levels = np.full(len(members), step), np.arange(LEVELS)
    for _ in range(1 + ZOOMS):
        grid = np.minimum(lowest[:, None] + step * levels, case.most_power)
        budget = min((case.p_total - lowest.sum()) / step + 1e-6, grid.size)
        chosen = _knapsack(case.worth(members[:, None], grid), int(budget))
        power, step = grid[np.arange(len(members)), chosen], step / ZOOM
        lowest, levels = np.maximum(power - REACH * step, step), np.arange(2 * REACH + 1)
    return case.feasible(power)


def equal(case: Case, members: np.ndarray, _: object = None) -> np.ndarray:
    return case.feasible(np.full(len(members), case.p_max))


def random(case: Case, members: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return case.feasible(rng.uniform(0.2, 1, len(members)) * case.p_max)


def channel_inversion(case: Case, members: np.ndarray, _: object = None) -> np.ndarray:
    """Every link is equally reliable."""
    loss = case.path_loss[members] + 1e-300
    return case.feasible(loss / loss.max() * case.p_max)


def within_budget(power: np.ndarray, shares: np.ndarray, budget: float) -> np.ndarray:
    """Projects the log-powers onto `shares @ power <= budget`, by Newton's method."""
    for _ in range(2):
        used = shares * power
        if used.sum() > budget:
            power = power * np.exp(-used * (used.sum() - budget) / (used @ used))
    return power


def gradient_descent(case: Case, members: np.ndarray, _: object = None) -> np.ndarray:
    """Projected steps in the log-powers, from equal ones."""
    power = equal(case, members)
    for _ in range(60):
        power = power * np.exp(0.2 * case.slopes(members, power).clip(-1, 1))
        power = within_budget(np.minimum(power, case.p_max), np.ones(len(members)), case.p_total)
    return case.feasible(power)


POWERS: dict[str, Allocate] = {
    "best": best,
    "equal": equal,
    "random": random,
    "inversion": channel_inversion,
    "gradient": gradient_descent,
}
