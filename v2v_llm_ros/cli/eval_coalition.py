from pathlib import Path
from typing import Literal

from tyro.conf import Positional

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.settings import AdviceSettings, AnswererSettings, CoalitionSettings

Part = Literal["solver", "driving"]


def run(
    model: AnswererSettings,
    radio: CoalitionSettings,
    advice: AdviceSettings,
    data: Positional[tuple[Path, ...]] = (),
    parts: tuple[Part, ...] = ("solver", "driving"),
    cases: int = 100,
    clips: int = 24,
    seed: int = 0,
    detector_weights: str = "",
    json: bool = False,
    plot: Path | None = None,
) -> None:
    """Rebuilds the coalition paper's Tables I to IV and Figures 2 and 3.

    Args:
        data: Labelled clips with poses, such as OPV2V's. Without any, clips are simulated.
        parts: solver is the random cases. driving is the choice of helpers, and the advice.
        cases: Random cases, each with 20 helpers.
        clips: Simulated clips of 6 s, each with five helpers.
        seed: The first case's and the first clip's.
        detector_weights: The detector for data with clouds. Default: the shipped one.
        json: Print one object.
        plot: An image file for Figures 2 and 3.
    """
    from json import dumps

    from v2v_llm_ros.evaluation import coalition_report, solver_study
    from v2v_llm_ros.evaluation.settings import DataSettings

    source = DataSettings(data, detector_weights, clips=clips, seed=seed)
    if cases < 1 or (plot and "solver" not in parts):
        raise InputError("there is at least one case, and --plot needs the solver part")
    tables: coalition_report.Tables = {}
    if "solver" in parts:
        tables |= solver_study.tables(source.seeds[0], cases)
    if "driving" in parts:
        tables |= coalition_report.driving_tables(source, model, radio, advice)
    print(dumps(tables) if json else coalition_report.text(tables))
    if plot:
        coalition_report.plot(tables, plot)
