"""The coalition solver beside the paper's, a live choice, the chat model and the baselines."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import get_args

from v2v_llm_ros import devices
from v2v_llm_ros.advice.adviser import Adviser
from v2v_llm_ros.advice.summary import Region, Summary
from v2v_llm_ros.baselines.methods import load_method
from v2v_llm_ros.bench.timing import Row, measure
from v2v_llm_ros.coalition.beacon import beacon_of
from v2v_llm_ros.coalition.selector import Selector
from v2v_llm_ros.coalition.solvers import solve
from v2v_llm_ros.evaluation.moments import perceive
from v2v_llm_ros.evaluation.solver_study import random_case
from v2v_llm_ros.features.record import Role
from v2v_llm_ros.fusion.store import Store
from v2v_llm_ros.perception.detector import load_detector
from v2v_llm_ros.planning.pilot import Intent
from v2v_llm_ros.settings import LINK_RATE, AdviceSettings, CoalitionSettings, Fusion, ModelSettings
from v2v_llm_ros.simulation.recording import observe
from v2v_llm_ros.simulation.scenarios import random_world


def _solving(helpers: int, k: int, solver: str) -> tuple[float, float]:
    cases = itertools.cycle([random_case(seed, helpers, k) for seed in range(20)])
    return measure(lambda: solve(next(cases), solver))


def rows(settings: ModelSettings) -> Iterator[Row]:
    for helpers, k in ((20, 5), (200, 10)):
        papers = _solving(helpers, k, "admm")[0]
        yield Row(f"coalition, {k} of {helpers}", *_solving(helpers, k, "beam"), papers)
    device = devices.choose(settings.device)
    frame = observe(random_world(4, 1, 32, layout_kind="intersection"))[0]
    own, *others = perceive([frame], load_detector(None, device.type), "cloud")[0].features
    for helpers in (5, 31):
        selector, store = Selector(CoalitionSettings()), Store()
        store.add(own, own.stamp)
        for other in others[:helpers]:
            selector.hear(beacon_of(replace(other, role=Role.HELPER), LINK_RATE, 0.1), own.stamp)
        choose = partial(selector.choose, store, own.sender, Intent(), own.stamp)
        yield Row(f"a live choice among {helpers} helpers", *measure(choose, 0.5))
    adviser = Adviser(AdviceSettings(advice_timeout=600), settings)
    summaries = (Summary(10, {"front": Region(1, k, 3.0)}) for k in itertools.count())
    yield Row(
        "the chat model's advice",
        *measure(lambda: adviser.consult(next(summaries)).outcome(), warm_up=1),
    )
    for name in get_args(Fusion)[1:]:
        if method := load_method(name, settings.fusion_weights, device):
            yield Row(
                f"{name} fusion, 2 vehicles", *measure(partial(method, own, others[:1]), 0.5, 1)
            )
