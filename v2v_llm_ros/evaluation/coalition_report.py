"""Runs the coalition study over clips, and gives its figures as tables and a plot."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tabulate import tabulate
from tqdm import tqdm

from v2v_llm_ros.advice.adviser import Adviser
from v2v_llm_ros.assembly import load_reasoner
from v2v_llm_ros.datasets.clips import FRAME_PERIOD
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.evaluation import report, situations, solver_study
from v2v_llm_ros.evaluation.coalition_study import Counts, study_clip
from v2v_llm_ros.evaluation.exams import stream_moments
from v2v_llm_ros.evaluation.moments import Moment
from v2v_llm_ros.evaluation.report import Figures, figure, mean_figure
from v2v_llm_ros.evaluation.scores import interval
from v2v_llm_ros.evaluation.settings import DataSettings
from v2v_llm_ros.perception.detector import load_detector
from v2v_llm_ros.settings import AdviceSettings, AnswererSettings, CoalitionSettings

Tables = dict[str, dict[str, Any]]


def _macro_f1(tables: np.ndarray) -> np.ndarray:
    """From (..., classes, classes) confusion tables, over the classes that occur."""
    totals = tables.sum(axis=-1) + tables.sum(axis=-2)
    f1 = 2 * np.einsum("...ii->...i", tables) / totals.clip(1)
    return f1.sum(axis=-1) / (totals > 0).sum(axis=-1).clip(1)


def _action_measures(tables: np.ndarray) -> np.ndarray:
    def share(counted: np.ndarray, among: np.ndarray) -> np.ndarray:
        return counted.sum(axis=(-2, -1)) / among.sum(axis=(-2, -1)).clip(1)

    right, under, over = tables * np.eye(3), np.tril(tables, -1), tables[..., :1, 1:]
    shares = share(right, tables), share(under, tables[..., 1:, :]), share(over, tables[..., :1, :])
    return 100 * np.stack([*shares, _macro_f1(tables)], axis=-1)


def _label_measures(tables: np.ndarray) -> np.ndarray:
    right = np.einsum("...dii->...", tables) / tables.sum(axis=(-3, -2, -1)).clip(1)
    return 100 * np.stack([right, _macro_f1(tables).mean(axis=-1)], axis=-1)


def _advice_figures(clips: list[Counts]) -> Figures:
    names = (
        "action accuracy",
        "under-reaction",
        "over-conservatism",
        "action macro-F1",
        "field accuracy",
        "field macro-F1",
    )
    actions = interval(np.array([clip.actions for clip in clips]), _action_measures)
    labels = interval(np.array([clip.labels for clip in clips]), _label_measures)
    return {
        f"{name} %": figure(each)
        for name, each in zip(names, np.hstack([actions, labels]).T, strict=True)
    }


def _selection_figures(clips: list[Counts]) -> Figures:
    def mean(total: str, count: str, scale: float = 1) -> dict[str, float | None]:
        return mean_figure(
            np.array([(scale * clip.sums[total], clip.sums[count]) for clip in clips])
        )

    return {
        "hidden hazards found %": mean("found", "hidden", 100),
        "bytes": mean("bytes", "frames"),
        "changes a minute": mean("changes", "frames", 60 / FRAME_PERIOD),
    }


def _clips(data: DataSettings) -> Iterator[tuple[list[Moment], list[situations.Situation]]]:
    if data.data:
        return ((clip, list(situations.recorded(clip))) for clip in stream_moments(data))
    detector = load_detector(data.detector_weights)
    return (
        situations.simulated(seed, detector)
        for seed in tqdm(data.seeds, "simulating", disable=None)
    )


def driving_tables(
    data: DataSettings, model: AnswererSettings, radio: CoalitionSettings, advice: AdviceSettings
) -> Tables:
    reasoner, adviser, rows = load_reasoner(model), Adviser(advice, model), defaultdict(list)
    for seed, clip in enumerate(_clips(data)):
        for name, counts in study_clip(*clip, reasoner, adviser, radio, seed).items():
            rows[name].append(counts)
    if not rows:
        raise InputError("the driving study needs clips with poses, each over five seconds long")
    chosen = {name: clips for name, clips in rows.items() if clips[0].sums["frames"]}
    return {
        "The choice of helpers": {
            n.split(",")[0]: _selection_figures(c) for n, c in chosen.items()
        },
        "Tables III and IV: advice": {name: _advice_figures(clips) for name, clips in rows.items()},
    }


def text(tables: Tables) -> str:
    def one(rows: dict[str, Any]) -> str:
        first = next(iter(rows.values()))
        if isinstance(next(iter(first.values())), dict):
            return report.table(rows, list(first))
        return tabulate([{"": name, **row} for name, row in rows.items()], "keys", "github", ".3f")

    return "\n\n".join(f"{title}\n\n{one(rows)}" for title, rows in tables.items())


def plot(tables: Tables, path: Path) -> None:
    canvas = Figure((10, 3.8), layout="constrained")
    for panel, title in zip(canvas.subplots(1, 2), solver_study.FIGURES, strict=True):
        for (name, row), marker in zip(tables[title].items(), "osD^vx", strict=False):
            panel.plot(solver_study.SIZES, list(row.values()), marker=marker, label=name)
        panel.set(title=title, xlabel="members", yscale="symlog")
        panel.grid(alpha=0.3)
        panel.legend()
    report.save(canvas, path)
