"""The paper's solver: membership relaxed to [0, 1], log-powers, and two blocks split by ADMM."""

import numpy as np

from v2v_llm_ros.coalition import powers
from v2v_llm_ros.coalition.problem import Case, Coalition

ITERATIONS, INNER = 60, 3
PENALTY, STEP, POWER_STEP = 1.0, 0.4, 0.2


def onto_capped_simplex(values: np.ndarray, total: int) -> np.ndarray:
    """The nearest point with entries in [0, 1] that sum to `total`."""
    shifts = np.sort(np.concatenate([values, values - 1]))[::-1]
    sums = (values - shifts[:, None]).clip(0, 1).sum(axis=1)
    return (values - np.interp(total, sums, shifts)).clip(0, 1)


def _diversity_slope(case: Case, shares: np.ndarray) -> np.ndarray:
    """Of log det(I + diag(shares)·(K − I)), which is the diversity wherever shares are 0 or 1."""
    identity = np.eye(len(case))
    excess = case.kernel - identity
    return np.linalg.solve(identity + excess * shares * 0.999, excess).diagonal()


def admm(case: Case) -> Coalition:
    """The diversity block leaves the log-powers alone, so only the shares need a dual variable."""
    everyone, w_network = np.arange(len(case)), (1 - case.w_diversity) / case.k
    x = z = np.full(len(case), case.k / len(case))
    dual, power = np.zeros(len(case)), np.full(len(case), powers.equal(case, everyone[: case.k])[0])
    for _ in range(ITERATIONS):
        for _ in range(INNER):
            slope = case.w_diversity * _diversity_slope(case, x) - PENALTY * (x - z + dual)
            x = onto_capped_simplex(x + STEP * slope, case.k)
        for _ in range(INNER):
            slope = (w_network * case.worth(everyone, power)).clip(-1e3, 1e3)
            z = z + STEP * (slope + PENALTY * (x - z + dual))
            power = power * np.exp(POWER_STEP * case.slopes(everyone, power).clip(-1, 1))
            power = np.minimum(power, case.most_power)
            power = powers.within_budget(power, z.clip(0, 1), case.p_total)
        dual += x - z
    members = np.sort(np.argsort(-x, kind="stable")[: case.k])
    # Rounding may admit a link whose share, and so whose power, had shrunk to nearly nothing.
    return case.coalition(members, powers.gradient_descent(case, members))
