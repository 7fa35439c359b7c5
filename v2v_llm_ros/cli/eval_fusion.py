from dataclasses import replace
from pathlib import Path
from typing import get_args

from v2v_llm_ros.evaluation.settings import Ablation, DataSettings
from v2v_llm_ros.settings import AnswererSettings, Fusion


def run(
    data: DataSettings,
    model: AnswererSettings,
    methods: tuple[Fusion, ...] = get_args(Fusion),
    fusion_weights: str = "",
    delay: float = 0.0,
    pose_noise: float = 0.0,
    stride: int = 1,
    json: bool = False,
    plot: Path | None = None,
) -> None:
    """The paper's main table, for none, early, late, attfuse, v2xvit, cobevt and llm fusion.

    Each method's boxes and scene map go to the same answerer. cobevt also gives the row with no
    language model: geometry and a BEV planner. The cost of communication follows.

    Args:
        methods: The rows. Those that need clouds are left out for data that has none.
        fusion_weights: A folder from `v2v-llm train fusion`. Its none.safetensors is the detector,
            unless --detector-weights names another. Default: the shipped ones.
        delay: Seconds by which the partners' data arrives late.
        pose_noise: Standard deviation, in metres, of the noise in their x and y.
        stride: Ask about one frame in this many.
        json: Print one object.
        plot: An image file for accuracy against bytes.
    """
    from json import dumps

    from v2v_llm_ros.baselines.network import locate
    from v2v_llm_ros.errors import InputError
    from v2v_llm_ros.evaluation import fusion_table, report
    from v2v_llm_ros.evaluation.exams import stream_moments

    if model.answerer == "paper":
        raise InputError("the paper's answerer fuses for itself; score it with `v2v-llm eval`")
    detector = data.detector_weights or str(locate("none", fusion_weights))
    clips = stream_moments(replace(data, detector_weights=detector), "cloud")
    ablation = Ablation(delay=delay, pose_noise=pose_noise)
    rows, costs = fusion_table.compare(methods, fusion_weights, model, clips, ablation, stride)
    if json:
        print(dumps({"methods": rows, "bytes": costs}))
    else:
        print(report.table(rows), fusion_table.cost_table(costs), sep="\n\n")
    if plot:
        fusion_table.plot(rows, plot)
