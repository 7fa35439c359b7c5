"""The rows of an evaluation: a model beside its baselines, or under a sweep of conditions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from v2v_llm_ros.assembly import load_fusion, load_reasoner
from v2v_llm_ros.baselines.methods import Method
from v2v_llm_ros.evaluation.benchmark import Exam, Tally, always_yes, sit, sit_blind
from v2v_llm_ros.evaluation.exams import bytes_sent
from v2v_llm_ros.evaluation.report import Figures, mean_figure, summarise
from v2v_llm_ros.evaluation.settings import Ablation
from v2v_llm_ros.planning import paths
from v2v_llm_ros.reasoning.central import Reasoner
from v2v_llm_ros.reasoning.grounded import plain_geometry
from v2v_llm_ros.settings import ModelSettings

Sitter = Callable[[Exam], Tally]
GEOMETRY: dict[str, dict[str, Any]] = {
    "tracked geometry": {},
    "geometry, one frame": {"tracking": False},
    "geometry, alone": {"helpers": False},
}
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
        "over the radio": {"link": True},
        "no helpers": {"helpers": False},
    },
}


def _rows(
    methods: dict[str, Sitter], exams: Sequence[Exam], as_published: bool
) -> dict[str, Figures]:
    return {
        name: summarise(
            [method(exam) for exam in tqdm(exams, name, leave=False, disable=None)], as_published
        )
        for name, method in methods.items()
    }


class Candidate(NamedTuple):
    """What is being scored."""

    settings: ModelSettings
    reasoner: Reasoner
    method: Method | None

    @classmethod
    def load(cls, settings: ModelSettings) -> "Candidate":
        return cls(settings, load_reasoner(settings), load_fusion(settings))

    def sitter(self, ablation: Ablation, as_published: bool) -> Sitter:
        return lambda exam: sit(self.reasoner, exam, ablation, as_published, self.method)


def asked_by_ego(exam: Exam) -> Exam:
    return replace(exam, questions=[[q for q in each if q.asker == 0] for each in exam.questions])


def trivial_baselines(ablation: Ablation, as_published: bool = False) -> dict[str, Sitter]:
    def blind(plan: Callable[[Any], np.ndarray]) -> Sitter:
        return lambda exam: sit_blind(lambda own: plan(own.motion), exam, ablation, as_published)

    return {
        "always yes": always_yes,
        "constant velocity": blind(paths.constant_velocity),
        "turn rate and acceleration": blind(paths.rollout),
    }


def with_baselines(
    model: Candidate, exams: Sequence[Exam], ablation: Ablation, as_published: bool
) -> dict[str, Figures]:
    name, plain = model.settings.answerer, model._replace(reasoner=plain_geometry(), method=None)
    rows = _rows(
        {
            name: model.sitter(ablation, as_published),
            **{
                label: plain.sitter(replace(ablation, **change), as_published)
                for label, change in GEOMETRY.items()
            },
            **trivial_baselines(ablation, as_published),
        },
        exams,
        as_published,
    )
    sent = [bytes_sent(exam.moments, model.settings.message, model.method) for exam in exams]
    rows[name]["bytes"] = mean_figure(np.array(sent))
    return rows


def swept(
    sweep: str, model: Candidate, exams: Sequence[Exam], ablation: Ablation, as_published: bool
) -> dict[str, Figures]:
    """Only the ego asks, so that every row has the same questions."""
    methods: dict[str, Sitter] = {
        f"{model.settings.answerer}, {label}": model.sitter(
            replace(ablation, **change), as_published
        )
        for label, change in SWEEPS[sweep].items()
    }
    return _rows(methods, list(map(asked_by_ego, exams)), as_published)
