import json
import math
import sys
from pathlib import Path

from tyro.conf import Positional

from v2v_llm_ros.settings import ModelSettings


def run(file: Positional[Path], model: ModelSettings) -> None:
    """Runs the central node's pipeline on any detector's boxes, a time step a line.

    Args:
        file: JSON Lines, as in docs/formats.md; - reads standard input.
    """
    from v2v_llm_ros.assembly import load_central
    from v2v_llm_ros.datasets.steps import read_steps

    with sys.stdin.buffer if str(file) == "-" else file.open("rb") as lines:
        central, last = load_central(model), -math.inf
        store = central.store
        for step in read_steps(lines, str(file)):
            modes = {
                f.pose is None
                for f in (*step.features, *(s.features for s in store.sources.values()))
            }
            if step.stamp <= last or len(modes) > 1:
                store.clear()
            last = step.stamp
            for features in step.features:
                store.add(features, step.stamp)
            answers = central.answer(step.questions, step.stamp)
            print(json.dumps({"answers": [answer.as_json() for answer in answers]}), flush=True)
