import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tyro.conf import Positional

from v2v_llm_ros import limits
from v2v_llm_ros.coalition.case_file import read_case
from v2v_llm_ros.coalition.powers import POWERS
from v2v_llm_ros.coalition.solvers import JOINT, SELECTIONS, solve

if TYPE_CHECKING:
    Solver = str
    Power = str
else:
    Solver = Literal[(*JOINT, *SELECTIONS)]
    Power = Literal[(*POWERS,)]


def run(
    file: Positional[Path], solver: Solver = "beam", power: Power | None = None, seed: int = 0
) -> None:
    """Chooses k helpers and their powers, and prints them with the coalition's value.

    Args:
        file: One case as JSON, as in docs/coalitions.md; - reads standard input.
        solver: admm is the paper's. Those after exhaustive are its selection baselines.
        power: In place of the solver's own powers, which are equal for a baseline.
        seed: For the random baselines.
    """
    with sys.stdin.buffer if str(file) == "-" else file.open("rb") as stream:
        case, ids = read_case(stream.read(limits.MAX_CASE_BYTES + 1), str(file))
    found = solve(case, solver, power, seed)
    if len(found.members) < min(case.k, len(case)):
        print(f"only {len(found.members)} of the helpers have a working link", file=sys.stderr)
    members = [ids[index] for index in found.members]
    print(json.dumps({"members": members, "power": found.power.tolist(), "value": found.value}))
