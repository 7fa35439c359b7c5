"""The rows of an evaluation: a model beside its baselines, or under a sweep of conditions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from v2v_llm_ros.evaluation.benchmark import Exam, Tally, always_yes, sit, sit_blind
from v2v_llm_ros.evaluation.exams import bytes_sent
from v2v_llm_ros.evaluation.report import Figures, figure, summarise
from v2v_llm_ros.evaluation.scores import interval
from v2v_llm_ros.evaluation.settings import Ablation
from v2v_llm_ros.planning import paths
from v2v_llm_ros.planning.pilot import Pilot
from v2v_llm_ros.reasoning.central import Reasoner
from v2v_llm_ros.reasoning.grounded import GroundedReasoner
from v2v_llm_ros.reasoning.judges import GeometryJudge

LEVELS = (0.0, 0.1, 0.2, 0.3, 0.5, 1.0)
SWEEPS: dict[str, dict[str, dict[str, Any]]] = {
    "delay": {f"{level:g} s": {"delay": level} for level in LEVELS},
    "noise": {f"{level:g} m": {"pose_noise": level} for level in LEVELS},
    "inputs": {
        "everything": {},
        "unquantised": {"quantised": False},
        "objects only": {"scene_maps": False},
        "scene only": {"boxes": False},
        "one frame": {"tracking": False},
        "no own motion": {"own_motion": False},
        "no helpers": {"helpers": False},
    },
}


def _rows(
    methods: dict[str, Callable[[Exam], Tally]], exams: Sequence[Exam], as_published: bool
) -> dict[str, Figures]:
    return {
        name: summarise(
            [method(exam) for exam in tqdm(exams, name, leave=False, disable=None)], as_published
        )
        for name, method in methods.items()
    }


def with_baselines(
    name: str, reasoner: Reasoner, exams: Sequence[Exam], ablation: Ablation, as_published: bool
) -> dict[str, Figures]:
    geometry = GroundedReasoner(GeometryJudge(), Pilot())
    rows = _rows(
        {
            name: lambda exam: sit(reasoner, exam, ablation, as_published),
            "tracked geometry": lambda exam: sit(geometry, exam, ablation, as_published),
            "geometry, one frame": lambda exam: sit(
                geometry, exam, replace(ablation, tracking=False), as_published
            ),
            "geometry, alone": lambda exam: sit(
                geometry, exam, replace(ablation, helpers=False), as_published
            ),
            "always yes": always_yes,
            "constant velocity": lambda exam: sit_blind(
                paths.constant_velocity, exam, ablation, as_published
            ),
            "turn rate and acceleration": lambda exam: sit_blind(
                paths.rollout, exam, ablation, as_published
            ),
        },
        exams,
        as_published,
    )
    sent = np.array([bytes_sent(exam, "paper" if name == "paper" else "compact") for exam in exams])
    rows[name]["bytes"] = figure(interval(sent, lambda sums: sums[..., 0] / sums[..., 1]))
    return rows


def swept(
    sweep: str,
    name: str,
    reasoner: Reasoner,
    exams: Sequence[Exam],
    ablation: Ablation,
    as_published: bool,
) -> dict[str, Figures]:
    """Only the ego asks, so that every row has the same questions."""
    exams = [
        replace(exam, questions=[[q for q in frame if q.asker == 0] for frame in exam.questions])
        for exam in exams
    ]
    methods: dict[str, Callable[[Exam], Tally]] = {
        f"{name}, {label}": partial(
            sit, reasoner, ablation=replace(ablation, **change), as_published=as_published
        )
        for label, change in SWEEPS[sweep].items()
    }
    return _rows(methods, exams, as_published)
