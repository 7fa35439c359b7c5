"""The paper's main table: every fusion method before the same answerer, on the same questions."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tabulate import tabulate

from v2v_llm_ros import devices
from v2v_llm_ros.assembly import load_reasoner
from v2v_llm_ros.baselines.bev_planner import MAPS_FROM, load_bev_planner
from v2v_llm_ros.baselines.methods import Method, load_method, partners_of
from v2v_llm_ros.evaluation.benchmark import Exam, Tally, sit, sit_blind, thinned
from v2v_llm_ros.evaluation.comparison import asked_by_ego, trivial_baselines
from v2v_llm_ros.evaluation.exams import bytes_sent
from v2v_llm_ros.evaluation.moments import Moment, cropped
from v2v_llm_ros.evaluation.questions import make_questions
from v2v_llm_ros.evaluation.report import Figures, mean_figure, save, summarise
from v2v_llm_ros.evaluation.settings import Ablation
from v2v_llm_ros.features.record import Features
from v2v_llm_ros.perception.presets import X_LIMIT, Y_LIMIT
from v2v_llm_ros.reasoning.grounded import plain_geometry
from v2v_llm_ros.reasoning.queries import Kind, Query
from v2v_llm_ros.settings import AnswererSettings

log = logging.getLogger(__name__)
NO_LLM = f"{MAPS_FROM} and a BEV planner, no LLM"
FLEETS = ((2, 1), (2, 10), (8, 1), (8, 10), (32, 10))  # vehicles, and the questions that each asks
Costs = dict[str, dict[str, int]]


class _Remembered:
    """Fuses one clip's sweeps once, for two rows."""

    needs_points = True

    def __init__(self, method: Method) -> None:
        self.payload_bytes, self.reach, self._method = method.payload_bytes, method.reach, method
        self._reports: dict[float, Features] = {}

    def __call__(self, own: Features, partners: Sequence[Features]) -> Features:
        if own.stamp not in self._reports:
            self._reports[own.stamp] = self._method(own, partners)
        return self._reports[own.stamp]


def _level_exam(clip: list[Moment]) -> Exam:
    """What every method could answer: the ego's questions, about its detector's range, with the
    partners in radio range. Q3 names its object's place, as fusion may change which is nearest.
    """
    moments = [
        cropped(replace(m, features=[ego, *partners_of(ego, others)]), (X_LIMIT, Y_LIMIT))
        for m in clip
        for ego, *others in [m.features]
    ]
    questions = [
        [replace(q, query=Query(Kind.BEHIND, q.reference)) if q.number == 3 else q for q in frame]
        for frame in make_questions(moments)
    ]
    return asked_by_ego(Exam(moments, questions))


def compare(
    names: Sequence[str],
    folder: str,
    model: AnswererSettings,
    clips: Iterable[list[Moment]],
    ablation: Ablation,
    stride: int,
) -> tuple[dict[str, Figures], Costs]:
    """A clip at a time, because each holds its clouds."""
    reasoner, device = load_reasoner(model), devices.choose(model.device)
    methods = {name: load_method(name, folder, device) for name in names}
    planner = load_bev_planner(folder) if MAPS_FROM in names else None
    tallies, sent = defaultdict[str, list[Tally]](list), defaultdict[str, list[np.ndarray]](list)
    for clip in clips:
        exam = thinned(_level_exam(clip), stride)
        for name, method in list(methods.items()):
            if method and method.needs_points and exam.moments[0].features[0].points is None:
                log.warning("left %s out: it needs clouds, and the data has none", name)
                del methods[name]
                continue
            if method and name == MAPS_FROM:
                method = _Remembered(method)
            tallies[name].append(sit(reasoner, exam, ablation, method=method))
            sent[name].append(bytes_sent(clip, method=method))
            if planner and name == MAPS_FROM:
                plans = sit_blind(planner.plan, exam, ablation, method=method).plans
                tallies[NO_LLM].append(
                    replace(sit(plain_geometry(), exam, ablation, method=method), plans=plans)
                )
                sent[NO_LLM].append(sent[name][-1])
        for name, baseline in trivial_baselines(ablation).items():
            tallies[name].append(baseline(exam))
    order = [*methods, *(name for name in tallies if name not in names)]
    rows = {name: summarise(tallies[name]) for name in order}
    for name in rows.keys() & sent.keys():
        rows[name]["bytes"] = mean_figure(np.array(sent[name]))
    words, exchanges = sum((each.words for name in methods for each in tallies[name]), np.zeros(2))
    sizes = {name: size for name in methods if (size := rows[name]["bytes"]["value"])}
    return rows, _costs(sizes, words / max(exchanges, 1))


def _costs(sizes: dict[str, float], exchange: float) -> Costs:
    """Bytes over all links in one sweep. A central node hears each vehicle once, and questions."""
    costs: Costs = defaultdict(dict)
    for name, size in sizes.items():
        for vehicles, questions in FLEETS:
            fleet = f"{vehicles} vehicles, {questions} question{'s' * (questions > 1)} each"
            costs[f"{name}, decentralised"][fleet] = round(vehicles * (vehicles - 1) * size)
            if name in ("llm", "late", "early"):  # a map is in one asker's frame, so not for all
                costs[f"{name}, centralised"][fleet] = round(
                    vehicles * (size + questions * exchange)
                )
    return costs


def cost_table(costs: Costs) -> str:
    rows = [{"bytes a sweep": name, **cells} for name, cells in costs.items()]
    return tabulate(rows, "keys", "github", intfmt=",")


def plot(rows: dict[str, Figures], path: Path) -> None:
    """Accuracy against bytes. A method that sends nothing is a line."""
    canvas, measures = Figure((10, 3.8), layout="constrained"), ("Q1 F1", "Q2 F1", "AP")
    shown = {name: row for name, row in rows.items() if "bytes" in row and name != NO_LLM}
    for panel, measure in zip(canvas.subplots(1, len(measures)), measures, strict=True):
        for (name, row), marker in zip(shown.items(), "xsD^v<o", strict=False):
            value, size = row.get(measure, {}).get("value"), row["bytes"]["value"]
            if size:
                panel.semilogx(size, value, marker, label=name, markersize=8)
            elif value:
                panel.axhline(value, color="0.4", linestyle="--", label=name)
        panel.set(title=measure, xlabel="bytes from each partner, a sweep")
        panel.grid(alpha=0.3)
    canvas.legend(*panel.get_legend_handles_labels(), loc="outside right center")
    save(canvas, path)
