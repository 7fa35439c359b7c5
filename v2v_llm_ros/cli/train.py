from dataclasses import replace
from typing import Literal

from tyro.conf import Positional

from v2v_llm_ros.training.settings import FUSION_PARTS, TrainSettings

Part = Literal["all", "detector", "far_field", "adapter", "planner", "reader", "paper"]
FusionPart = Literal["fusion", "none", "early", "attfuse", "v2xvit", "cobevt", "bev_planner"]


def run(
    part: Positional[Part | FusionPart],
    settings: TrainSettings,
) -> None:
    """Trains on the simulator or, with --data, fine-tunes the shipped weights. Prints each best
    file.

    For several GPUs or hosts: `accelerate launch -m v2v_llm_ros train ...`.

    Args:
        part: all is the detector, the adapter and the planner, as far as the data allows, and
            without --data the reader too. fusion is each of the baselines after it, in turn.
    """
    from v2v_llm_ros.training.recipes import parts_for, train_part

    parts = parts_for(settings) if part == "all" else FUSION_PARTS if part == "fusion" else [part]
    for kind in parts:
        path = train_part(kind, settings)
        print(path, flush=True)
        if kind == "detector":
            settings = replace(settings, detector=path)
