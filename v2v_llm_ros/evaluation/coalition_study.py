"""The coalition paper's driving study: two of five helpers, chosen live, over the emulated link."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from v2v_llm_ros.advice.adviser import Adviser
from v2v_llm_ros.advice.opinion import ACTIONS, Opinion, advise, by_rules
from v2v_llm_ros.advice.summary import summarise
from v2v_llm_ros.coalition import beacon, selector
from v2v_llm_ros.coalition.link import Link
from v2v_llm_ros.coalition.problem import Case, Coalition
from v2v_llm_ros.coalition.solvers import solve
from v2v_llm_ros.datasets.clips import FRAME_PERIOD
from v2v_llm_ros.evaluation.impairment import GATHER, reduced
from v2v_llm_ros.evaluation.moments import Moment
from v2v_llm_ros.evaluation.settings import Ablation
from v2v_llm_ros.evaluation.situations import HELPERS, Situation, finds
from v2v_llm_ros.features import codec
from v2v_llm_ros.features.record import Features, Role
from v2v_llm_ros.fusion.store import Store
from v2v_llm_ros.planning.safety import CREDIBLE
from v2v_llm_ros.reasoning.central import Reasoner
from v2v_llm_ros.reasoning.queries import DIRECTIONS
from v2v_llm_ros.settings import LINK_RATE, CoalitionSettings

CHOSEN, EVERYONE, NOBODY = "ours", "all helpers", "no helpers"
SOLVERS = {CHOSEN: "beam", "k-dpp": "k-dpp", "closest": "closest", "random": "random"}
ADVISED = (CHOSEN, "k-dpp", "random")  # the paper's rows, which the chat model is asked for


@dataclass
class Counts:
    """One row on one clip."""

    actions: np.ndarray = field(default_factory=lambda: np.zeros((3, 3)))  # true, then given
    labels: np.ndarray = field(default_factory=lambda: np.zeros((len(DIRECTIONS), 2, 2)))
    sums: Counter[str] = field(default_factory=Counter)

    def add(self, truth: Opinion, given: Opinion) -> None:
        self.actions[ACTIONS.index(truth.action), ACTIONS.index(given.action)] += 1
        for table, name in zip(self.labels, DIRECTIONS, strict=True):
            table[int(name in truth.hazards), int(name in given.hazards)] += 1


def _fixed(solver: str, seed: int, case: Case) -> Coalition:
    """A baseline gets the best powers. Its value is infinite, so the selector always adopts it."""
    found = solve(case, solver, None if solver == "beam" else "best", seed)
    return found if solver == "beam" else found._replace(value=np.inf)


def _stores(
    row: str,
    moments: list[Moment],
    situation: Situation,
    settings: CoalitionSettings,
    sums: Counter[str],
    seed: int,
) -> Iterator[Store]:
    """What the central node holds after each frame. A choice takes effect from the next."""
    if row == EVERYONE:
        settings = settings.model_copy(
            update={"coalition_size": 0, "p_total": HELPERS * settings.p_max}
        )
    chooser = selector.Selector(settings, partial(_fixed, SOLVERS.get(row, "beam"), seed))
    store, link = Store(), Link[Any](settings, seed)
    for index, moment in enumerate(moments):
        own, now = moment.features[situation.asker], moment.stamp
        store.add(own, now)
        others = [each for each in moment.features if each is not own and row != NOBODY]
        assert own.pose is not None
        for helper in others[:HELPERS]:
            helper = replace(helper, role=max(helper.role, Role.HELPER))
            size = codec.ENVELOPE + len(codec.encode(helper)[1])
            told = beacon.beacon_of(helper, LINK_RATE, 8e-6 * size / FRAME_PERIOD)
            distance = np.hypot(*(told.place - own.pose[:2, 3]))
            power = chooser.power_of(told.sender)
            sent = [(helper, size, power)] if power else []
            for message, length, watts in (
                *sent,
                (told, beacon.ENVELOPE + len(told.embedding), None),
            ):
                link.send(message, told.sender, length, distance, watts, LINK_RATE, now)
                sums["bytes"] += length
        for arrival in link.arrived(now + GATHER):
            take: Any = store.add if isinstance(arrival, Features) else chooser.hear
            take(arrival, now)
        if index % round(selector.PERIOD / FRAME_PERIOD) == 0:
            before = chooser.coalitions.get(own.sender)
            after = chooser.choose(store, own.sender, situation.route.query(own.pose).intent, now)
            sums["changes"] += bool(before and before.powers.keys() - after.powers.keys())
        sums["frames"] += 1
        yield store


def study_clip(
    moments: list[Moment],
    situations: Iterable[Situation],
    reasoner: Reasoner,
    adviser: Adviser,
    settings: CoalitionSettings,
    seed: int,
) -> dict[str, Counts]:
    moments = [
        replace(m, features=[reduced(each, Ablation()) for each in m.features]) for m in moments
    ]
    rows = defaultdict[str, Counts](Counts)
    for situation in situations:
        for row in (*SOLVERS, EVERYONE, NOBODY):
            counts = rows[f"{row}, rules only"]
            stores = _stores(
                row, moments, situation, settings, counts.sums, 8 * seed + situation.asker
            )
            for index, (moment, store) in enumerate(zip(moments, stores, strict=True)):
                name, truth = moment.features[situation.asker].sender, situation.truths.get(index)
                motion = store.sources[name].motion
                if truth is None or motion is None:
                    continue
                scene = store.scene(moment.stamp, name)
                view = reasoner.viewpoint(scene, scene.index(name))
                found = finds(view.objects.boxes[view.objects.real >= CREDIBLE], truth.hidden)
                counts.sums.update(found=int(found.sum()), hidden=len(found))
                summary = summarise(view, motion, situation.route.query(view.pose).intent)
                counts.add(truth.opinion, by_rules(summary))
                if row in ADVISED and adviser.settings.advice_timeout:
                    said, status = adviser.consult(summary).outcome()
                    rows[f"{row}, LLM and rules"].add(
                        truth.opinion, advise(summary, said, status).opinion
                    )
                    if said and row == CHOSEN:
                        rows[f"{row}, LLM only"].add(truth.opinion, said)
        for action in (ACTIONS[0], ACTIONS[-1]):
            for truth in situation.truths.values():
                rows[f"always {action}"].add(truth.opinion, Opinion(hazards=(), action=action))
    return rows
