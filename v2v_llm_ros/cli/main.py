"""Chooses the subcommand."""

import argparse
import importlib
import logging
import os
import signal
import sys

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.process import tune_process

COMMANDS = {
    "demo": "two simulated vehicles, a hidden pedestrian, questions and plans",
    "replay": "play a bag through the whole graph",
    "ask": "put questions to a running graph",
    "detect": "find boxes in .pcd and KITTI .bin files",
    "answer": "answer questions about any detector's boxes, from JSON Lines",
    "convert": "turn V2V4Real, OPV2V, V2XSet or V2X-Real into bags",
    "simulate": "write a simulated bag with labels",
    "make-qa": "build V2V-QA questions from labelled data",
    "train": "train or fine-tune the weights",
    "eval": "score answers and plans against their baselines",
    "coalition": "choose helpers and their powers for one case",
    "bench": "time each stage and the whole graph",
    "doctor": "say what is installed, and why nothing is arriving",
}


def _choose(arguments: list[str]) -> str:
    parser = argparse.ArgumentParser(
        "v2v-llm",
        description=(
            "Cooperative driving for ROS 2. `v2v-llm COMMAND --help` shows a command's options."
        ),
        epilog="commands:\n" + "\n".join(f"  {name:<11}{text}" for name, text in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND")
    return parser.parse_args(arguments[:1] or ["--help"]).command


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    name = _choose(arguments)
    tune_process()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("v2v_llm_ros").setLevel(logging.INFO)
    for number in (signal.SIGINT, signal.SIGTERM):  # a shell's background job starts deaf to SIGINT
        signal.signal(number, signal.default_int_handler)
    try:
        import tyro

        command = importlib.import_module(f"v2v_llm_ros.cli.{name.replace('-', '_')}")
        run, prog, rest = command.run, f"v2v-llm {name}", arguments[1:]
        if rest and rest[0] in getattr(command, "MODES", {}):
            run, prog, rest = command.MODES[rest[0]], f"{prog} {rest[0]}", rest[1:]
        flat = (tyro.conf.OmitArgPrefixes, tyro.conf.DisallowNone)
        return tyro.cli(run, prog=prog, args=rest, config=flat) or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, OSError) as error:
        print(f"v2v-llm {name}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
