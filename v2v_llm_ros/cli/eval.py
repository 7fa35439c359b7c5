from functools import partial
from pathlib import Path
from typing import Literal

from v2v_llm_ros.cli import eval_closed_loop, eval_coalition, eval_fusion
from v2v_llm_ros.evaluation.settings import Ablation, DataSettings
from v2v_llm_ros.settings import ModelSettings

MODES = {
    "fusion": eval_fusion.run,
    "coalition": eval_coalition.run,
    "closed-loop": eval_closed_loop.run,
}


def run(
    data: DataSettings,
    model: ModelSettings,
    ablation: Ablation,
    qa: tuple[Path, ...] = (),
    metrics: Literal["ours", "authors"] = "ours",
    sweep: Literal["none", "delay", "noise", "inputs"] = "none",
    stride: int = 1,
    json: bool = False,
    plot: Path | None = None,
) -> None:
    """Scores Q1 to Q5, AP and bytes, with 95% intervals over clips, beside the trivial baselines.

    `eval fusion`, `eval coalition` and `eval closed-loop` are the other studies; each has --help.

    Args:
        qa: The authors' QA files, or folders of them, in place of questions built from the data.
        metrics: authors uses their rules with their faults: swapped collision axes, AP ranked
            within frames, and missed objects astern.
        sweep: Repeat for 0 to 1 s of delay, 0 to 1 m of pose noise, or each input left out in turn.
        stride: Ask about one frame in this many.
        json: Print one object.
        plot: An image file for the headline figures.
    """
    from json import dumps

    from v2v_llm_ros.evaluation import comparison, report
    from v2v_llm_ros.evaluation.benchmark import thinned
    from v2v_llm_ros.evaluation.exams import load_exams

    candidate, as_published = comparison.Candidate.load(model), metrics == "authors"
    exams = [thinned(exam, stride) for exam in load_exams(data, qa, as_published, model.message)]
    compare = comparison.with_baselines if sweep == "none" else partial(comparison.swept, sweep)
    methods = compare(candidate, exams, ablation, as_published)
    print(
        dumps(methods)
        if json
        else report.details(methods)
        if sweep == "none"
        else report.table(methods)
    )
    if plot:
        report.plot(methods, plot)
