"""Every solver by name: ours, the paper's, and its selection baselines."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from v2v_llm_ros.coalition import powers, search
from v2v_llm_ros.coalition.admm import admm
from v2v_llm_ros.coalition.problem import Case, Coalition, reliability

Select = Callable[[Case, np.random.Generator], np.ndarray]


def _top(scores: np.ndarray, case: Case) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[: case.k]


def _k_dpp(case: Case, _: object) -> np.ndarray:
    """The k-DPP's likeliest set, which is the most diverse."""
    return search.at_equal_power(replace(case, w_diversity=1.0))


def _k_means(case: Case, rng: np.random.Generator) -> np.ndarray:
    """The helper nearest to each cluster's centre."""
    from scipy.cluster.vq import kmeans2  # SciPy takes longer to import than any solver to run
    from scipy.optimize import linear_sum_assignment

    places = np.linalg.cholesky(case.kernel)  # as far apart as the embeddings are
    with warnings.catch_warnings(action="ignore"):  # an empty cluster keeps its centre
        centres = kmeans2(places, case.k, minit="++", seed=rng)[0]
    return linear_sum_assignment(np.linalg.norm(centres[:, None] - places, axis=-1))[1]


def _alpha(case: Case) -> np.ndarray:
    return reliability(case.path_loss, min(case.p_max, case.p_total / case.k))


JOINT = {"beam": search.beam_search, "admm": admm, "exhaustive": search.exhaustive}
SELECTIONS: dict[str, Select] = {
    "k-dpp": _k_dpp,
    "k-means": _k_means,
    "random": lambda case, rng: rng.choice(len(case), case.k, replace=False),
    "best-channel": lambda case, _: _top(case.rate * _alpha(case), case),
    "highest-alpha": lambda case, _: _top(_alpha(case), case),
    "closest": lambda case, _: _top(-case.path_loss, case),
}


def solve(case: Case, solver: str = "beam", power: str | None = None, seed: int = 0) -> Coalition:
    """Dead links are left out, so there may be fewer than k members.

    `power` replaces the solver's own powers. A selection baseline's own are equal.
    """
    alive = case.alive()
    case = case.among(alive)
    if not case.k:
        return Coalition(alive[:0], np.empty(0), 0.0)
    rng = np.random.default_rng(abs(seed))
    if solver in JOINT:
        found = JOINT[solver](case)
        members = found.members
    else:
        members, power = np.sort(SELECTIONS[solver](case, rng)), power or "equal"
    if power:
        found = case.coalition(members, powers.POWERS[power](case, members, rng))
    return found._replace(members=alive[members])
