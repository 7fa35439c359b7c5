"""Tallies as figures with intervals: for a table, for JSON, and for plots."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tabulate import tabulate

from v2v_llm_ros.evaluation.average_precision import average_precision
from v2v_llm_ros.evaluation.benchmark import Tally
from v2v_llm_ros.evaluation.scores import interval, precision_recall_f1

Figures = dict[str, dict[str, float | None]]  # each measure's value, low and high
HEADLINES = ("Q1 F1", "Q2 F1", "Q3 F1", "Q4 F1", "L2 m", "collision %", "AP", "bytes")
AP_DRAWS = 100


def figure(values: Sequence[float] | np.ndarray) -> dict[str, float | None]:
    return {
        key: round(float(v), 3) if np.isfinite(v) else None
        for key, v in zip(("value", "low", "high"), values, strict=True)
    }


def mean_figure(per_clip: np.ndarray) -> dict[str, float | None]:
    """From each clip's total and count."""
    return figure(interval(per_clip, lambda sums: sums[..., 0] / sums[..., 1].clip(1e-9)))


def _plan_measures(sums: np.ndarray) -> np.ndarray:
    means = sums[..., :6] / sums[..., 6:].clip(1) * ([1] * 3 + [100] * 3)
    return np.concatenate(
        [means[..., :3].mean(-1, keepdims=True), means[..., 3:].mean(-1, keepdims=True), means], -1
    )


def _average_precision(tallies: Sequence[Tally], per_frame: bool) -> list[float]:
    def over(clips: Any) -> float:
        return 100 * average_precision(
            [frame for clip in clips for frame in tallies[clip].matches], per_frame
        )

    draws = np.random.default_rng(0).integers(len(tallies), size=(AP_DRAWS, len(tallies)))
    spread = (
        np.percentile([over(draw) for draw in draws], (2.5, 97.5))
        if len(tallies) > 1
        else [np.nan] * 2
    )
    return [over(range(len(tallies))), *spread]


def summarise(tallies: Sequence[Tally], as_published: bool = False) -> Figures:
    """One method over all clips. Measures that had no questions are left out."""
    figures: Figures = {}
    hits, plans = np.array([t.hits for t in tallies]), np.array([t.plans for t in tallies])
    rates = interval(hits, precision_recall_f1)
    for number in np.flatnonzero(hits.sum(axis=(0, 2))):
        figures |= {
            f"Q{number + 1} {name}": figure(rates[:, number, k])
            for k, name in enumerate(("P", "R", "F1"))
        }
    if plans[:, -1].any():
        names = [
            "L2 m",
            "collision %",
            *(f"{name} at {s} s" for name in ("L2 m", "collision %") for s in (1, 2, 3)),
        ]
        figures |= dict(zip(names, map(figure, interval(plans, _plan_measures).T), strict=True))
    if any(tally.matches for tally in tallies):
        figures["AP"] = figure(_average_precision(tallies, as_published))
    return figures


def _cell(measure: str, entry: dict[str, float | None] | None) -> str:
    if not entry or entry["value"] is None:
        return ""
    digits = 0 if measure == "bytes" else 2 if measure.startswith(("L2", "collision")) else 1
    spread = (
        ""
        if entry["low"] in (None, entry["high"])
        else f" ({entry['low']:,.{digits}f}–{entry['high']:,.{digits}f})"
    )
    return f"{entry['value']:,.{digits}f}{spread}"


def table(methods: dict[str, Figures], measures: Sequence[str] = HEADLINES) -> str:
    shown = [
        measure for measure in measures if any(measure in figures for figures in methods.values())
    ]
    rows = [
        [name, *(_cell(m, figures.get(m)) for m in shown)]
        for name, figures in methods.items()
        if figures.keys() & shown
    ]
    return tabulate(rows, ["", *shown], "github", disable_numparse=True) if rows else ""


def details(methods: dict[str, Figures]) -> str:
    rates = [f"Q{number} {name}" for number in range(1, 5) for name in "PR"]
    horizons = [f"{name} at {s} s" for name in ("L2 m", "collision %") for s in (1, 2, 3)]
    return "\n\n".join(
        filter(None, (table(methods, measures) for measures in (HEADLINES, rates, horizons)))
    )


def save(canvas: Figure, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    canvas.savefig(path, dpi=100)


def plot(methods: dict[str, Figures], path: Path) -> None:
    """A panel for each headline measure, with its intervals."""
    shown = [
        measure
        for measure in HEADLINES[:-1]
        if any(measure in figures for figures in methods.values())
    ]
    canvas = Figure((2.4 + 2 * len(shown), 1.2 + 0.35 * len(methods)), layout="constrained")
    for panel, measure in zip(
        canvas.subplots(1, len(shown), sharey=True, squeeze=False)[0], shown, strict=True
    ):
        for row, figures in enumerate(methods.values()):
            if entry := figures.get(measure):
                panel.plot([entry["low"], entry["high"]], [-row, -row], color="0.6")
                panel.plot(entry["value"], -row, "o", color="C0")
        panel.set_title(measure)
        panel.set_yticks(-np.arange(len(methods)), list(methods))
        panel.grid(alpha=0.3)
    save(canvas, path)
