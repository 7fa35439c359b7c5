"""The coalition paper's synthetic study: Tables I and II, and Figures 2 and 3."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from v2v_llm_ros.coalition import powers, search
from v2v_llm_ros.coalition.problem import Case, Coalition, gram
from v2v_llm_ros.coalition.solvers import JOINT, SELECTIONS, solve

Table = dict[str, dict[str, float]]
SIZES = range(2, 9)  # of the coalitions in the figures
WIDTH = 16
FIGURES = ("Figure 2: value at equal power", "Figure 3: diversity")


def random_case(seed: int, helpers: int = 20, k: int | None = None) -> Case:
    """Embeddings in a few noisy clusters. The budget binds in about half of the cases."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(rng.integers(3, 7), WIDTH))
    embeddings = rng.choice(centres, helpers) + rng.normal(
        0, rng.uniform(0.2, 0.7), (helpers, WIDTH)
    )
    distance, rate, payload = rng.uniform([10, 1, 1], [120, 5, 3], (helpers, 3)).T
    size = k or int(rng.integers(3, 6))
    budget = size * rng.choice((0.15, 0.3, 0.6, 1.0))
    return Case(gram(embeddings), 1e-4 * distance**2, rate, payload, size, 1.0, budget, 0.5, 0.5)


def _measures(cases: Sequence[Case], found: Sequence[Coalition]) -> dict[str, float]:
    rows = [
        (
            value,
            case.diversity(members),
            case.worth(members, power).mean(),
            *np.mean(case.links(members, power), axis=1),
        )
        for case, (members, power, value) in zip(cases, found, strict=True)
    ]
    names = ("value", "diversity", "network", "throughput", "energy")
    return dict(zip(names, np.array(rows).mean(axis=0).tolist(), strict=True))


def _solved(cases: Sequence[Case], solver: str, power: str | None = None) -> dict[str, float]:
    return _measures(cases, [solve(case, solver, power, seed) for seed, case in enumerate(cases)])


def _selection_only(cases: Sequence[Case], solver: str) -> dict[str, float]:
    if solver != "beam":
        return _solved(cases, solver, "equal")
    chosen = [(case, search.at_equal_power(case)) for case in cases]
    return _measures(
        cases, [case.coalition(each, powers.equal(case, each)) for case, each in chosen]
    )


def against_the_optimum(cases: Sequence[Case]) -> Table:
    """The baselines get the best powers too, so that only the choice of members is compared."""
    rows = {name: _solved(cases, name) for name in JOINT}
    rows["admm, then best powers"] = _solved(cases, "admm", "best")
    rows |= {name: _solved(cases, name, "best") for name in SELECTIONS}
    worst, best = rows["random"]["value"], rows["exhaustive"]["value"]
    return {
        name: {"value": row["value"], "gap closed %": 100 * (row["value"] - worst) / (best - worst)}
        for name, row in rows.items()
    }


def selection_table(cases: Sequence[Case]) -> Table:
    return {name: _selection_only(cases, name) for name in ("beam", "admm", *SELECTIONS)}


def power_table(cases: Sequence[Case]) -> Table:
    """Every row has the default solver's members."""
    fixed = [case.among(solve(case).members) for case in cases]
    return {name: _solved(fixed, "closest", name) for name in powers.POWERS}


def by_size(cases: Sequence[Case]) -> tuple[Table, Table]:
    """Value at equal power, and diversity when each solver sets its own powers."""
    sized = {f"k={k}": [replace(c, k=k, p_total=c.p_total / c.k * k) for c in cases] for k in SIZES}
    values = {
        name: {label: _selection_only(each, name)["value"] for label, each in sized.items()}
        for name in ("beam", "admm", "k-dpp", "k-means", "random", "best-channel")
    }
    diversities = {
        name: {label: _solved(each, name)["diversity"] for label, each in sized.items()}
        for name in ("beam", "admm", "k-dpp", "highest-alpha", "closest")
    }
    return values, diversities


def tables(seed: int, count: int) -> dict[str, Table]:
    cases = [random_case(seed + number) for number in range(count)]
    return {
        "Against exhaustive search": against_the_optimum(cases),
        "Table I: selection at equal power": selection_table(cases),
        "Table II: power for fixed members": power_table(cases),
        **dict(zip(FIGURES, by_size(cases), strict=True)),
    }
