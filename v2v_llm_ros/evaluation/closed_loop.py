"""The closed-loop suite: alone and with a helper, and with and without the safety check."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import binomtest
from tabulate import tabulate
from tqdm import tqdm

from v2v_llm_ros import devices
from v2v_llm_ros.assembly import load_reasoner
from v2v_llm_ros.evaluation.episodes import Outcome, Pipeline, drive
from v2v_llm_ros.perception.detector import load_detector
from v2v_llm_ros.reasoning.central import Central
from v2v_llm_ros.settings import AnswererSettings
from v2v_llm_ros.simulation.encounters import KINDS, OCCLUSIONS, encounter
from v2v_llm_ros.simulation.world import World

DRIVER = "simulator_driver"
Episode = dict[str, Outcome]  # by condition


def world_of(seed: int, number: int, helped: bool = True) -> World:
    """The kinds take turns. Training draws from other seeds, above 2**32."""
    drawn = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
    world = encounter(KINDS[number % len(KINDS)], drawn)
    del world.agents[1 + helped :]
    return world


@cache
def _central(model: AnswererSettings) -> Central:
    return Central(load_reasoner(model))


def run_episode(
    model: AnswererSettings, checks: Sequence[bool], weights: str, seed: int, number: int
) -> Episode:
    """`checks` says whether to drive with the safety check, and then without."""
    devices.use_threads(model.threads)
    outcomes, swept = {DRIVER: drive(world_of(seed, number), None)}, {}  # type: ignore[var-annotated]
    for name in ("alone", "cooperative"):
        outcome = None
        for checked in checks:
            if outcome is None or outcome.changed_plans:  # or else it would be the same drive
                central = _central(model.model_copy(update={"safety_check": checked}))
                pipeline = Pipeline(central, load_detector(weights, model.device), swept)
                outcome = drive(world_of(seed, number, name == "cooperative"), pipeline)
            outcomes[name if checked else f"{name}_unchecked"] = outcome
    return outcomes


def run_suite(run: Callable[[int], Episode], episodes: int, workers: int) -> list[Episode]:
    jobs = Parallel(min(workers, episodes), return_as="generator")(
        map(delayed(run), range(episodes))
    )
    return list(tqdm(jobs, "driving", episodes, mininterval=5))


def _measures(episodes: Sequence[Episode], condition: str) -> dict[str, Any]:
    kinds = np.resize(KINDS, len(episodes))
    collided, progress, braking, jerk, _ = np.array([each[condition] for each in episodes]).T
    reference = np.array([each[DRIVER].progress for each in episodes])
    hidden = np.isin(kinds, [*OCCLUSIONS])

    def share_of_progress(among: np.ndarray) -> float | None:
        among = among & (collided == 0)
        return round(progress[among].sum() / reference[among].sum(), 3) if among.any() else None

    rate = binomtest(int(collided[hidden].sum()), int(hidden.sum()))
    return {
        "occlusion_collision_rate": round(rate.statistic, 4),
        "occlusion_collision_interval": [round(float(end), 4) for end in rate.proportion_ci()],
        "collisions": {kind: int(collided[kinds == kind].sum()) for kind in KINDS if kind in kinds},
        "ordinary_progress": share_of_progress(kinds == "ordinary"),
        "occlusion_progress": share_of_progress(hidden),
        "hardest_braking": round(braking.mean(), 2),
        "jerk": round(jerk.mean(), 2),
    }


def summarise(episodes: Sequence[Episode]) -> dict[str, Any]:
    """Rates and progress are fractions. Progress is beside the simulator's own driver's."""
    conditions = {name: _measures(episodes, name) for name in episodes[0]}
    rates = {name: each["occlusion_collision_rate"] for name, each in conditions.items()}
    return {"episodes": len(episodes), "occlusion_collision_rate": rates, **conditions}


def table(summary: dict[str, Any]) -> str:
    def percent(share: float | None) -> str:
        return "" if share is None else f"{100 * share:.1f}"

    rows = [
        {
            "": name.replace("_", " "),
            "occlusion collisions %": "{} ({}–{})".format(
                *map(percent, (rate, *each["occlusion_collision_interval"]))
            ),
            **each["collisions"],
            "ordinary progress %": percent(each["ordinary_progress"]),
            "occlusion progress %": percent(each["occlusion_progress"]),
            "hardest braking m/s²": each["hardest_braking"],
            "jerk m/s³": each["jerk"],
        }
        for name, rate in summary["occlusion_collision_rate"].items()
        for each in [summary[name]]
    ]
    return tabulate(rows, "keys", "github")
