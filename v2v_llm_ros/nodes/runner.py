"""Starts a graph as separate processes, where there is no `ros2 launch`."""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.nodes.graph import LOCAL_ONLY, NodeSpec

GRACE = 3.5  # seconds between asking a node to stop and killing it
_PR_SET_PDEATHSIG = 1


def start(spec: NodeSpec, folder: Path, environment: dict[str, str]) -> subprocess.Popen[bytes]:
    """The node gets no signal from the terminal, and dies with this process."""
    parameters = folder / f"{spec.name}.yaml"
    parameters.write_text(yaml.safe_dump({"/**": {"ros__parameters": spec.parameters}}))
    names = ["-r", f"__node:={spec.name}", "-r", f"__ns:={spec.namespace}"]
    arguments = ["--ros-args", *names, "--params-file", str(parameters)]
    prctl = ctypes.CDLL(None).prctl
    # -P keeps the working directory off the path, and this package's own folder goes on it.
    path = os.pathsep.join(
        filter(None, (str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")))
    )
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "v2v_llm_ros.nodes", spec.executable, *arguments],
        env={**os.environ, "PYTHONPATH": path, **environment},
        stdin=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
    )


def stop(processes: Sequence[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.send_signal(signal.SIGINT)
    deadline = time.monotonic() + GRACE
    for process in processes:
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            process.wait(max(deadline - time.monotonic(), 0))
        process.kill()
        process.wait()


@contextmanager
def running(
    specs: Sequence[NodeSpec], environment: dict[str, str] = LOCAL_ONLY
) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """The processes by node name. All are stopped on the way out."""
    processes = {}
    with tempfile.TemporaryDirectory() as folder:
        try:
            for spec in specs:
                processes[spec.name] = start(spec, Path(folder), environment)
            yield processes
        finally:
            stop(list(processes.values()))


def run(specs: Sequence[NodeSpec], environment: dict[str, str]) -> None:
    """Until the node that ends the graph does. Any other's exit is a failure."""
    with running(specs, environment) as processes:
        while not (ended := [spec for spec in specs if processes[spec.name].poll() is not None]):
            time.sleep(0.05)
        for spec in ended:
            if processes[spec.name].returncode or not spec.ends_graph:
                raise InputError(f"the node {spec.name} stopped; its message is above")
