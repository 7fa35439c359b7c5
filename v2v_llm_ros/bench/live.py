"""What users wait for: each command from a cold start, each service, and the demo's graph."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import rclpy
from geometry_msgs.msg import Point

from v2v_llm_ros.bench.detectors import resized
from v2v_llm_ros.bench.timing import Row, measure
from v2v_llm_ros.datasets.bag_writer import cloud_message, standard_types
from v2v_llm_ros.datasets.message_fields import CLOUD
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.msg import PlanStatus
from v2v_llm_ros.nodes import runner, topics
from v2v_llm_ros.nodes.clients import client_node
from v2v_llm_ros.nodes.demo_graph import private_domain
from v2v_llm_ros.nodes.graph import replay_graph
from v2v_llm_ros.settings import PlayerSettings
from v2v_llm_ros.srv import Advise, Ask, Ground, NotableObjects, Plan

COMMAND = [sys.executable, "-m", "v2v_llm_ros"]
DEMO_SECONDS = 10
CASE = {
    **{
        "k": 1,
        "p_max": 1,
        "p_total": 1,
        "c": 1e-4,
        "eta": 2,
        "w_diversity": 0.5,
        "w_throughput": 0.5,
    },
    "helpers": [{"id": "cav1", "embedding": [1], "distance": 40, "rate": 3, "payload": 2}],
}
REQUESTS = {
    "ask": (Ask, {"question": "Is there anything behind the front object?"}),
    "ground": (Ground, {"point": Point(x=20.0)}),
    "notable_objects": (NotableObjects, {}),
    "plan": (Plan, {}),
    "advise": (Advise, {}),
}


def _run(*arguments: object) -> float:
    started = time.perf_counter()
    subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True)
    return 1e3 * (time.perf_counter() - started)


def _demo() -> Row:
    process = psutil.Popen(
        [*COMMAND, "demo", "--duration", str(DEMO_SECONDS), "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(0.5)
    report = json.loads(process.stdout.read().splitlines()[-1])
    note = (
        f"{report['plan_hz']} plans a second each; {peak / 1e9:.2f} GB; "
        f"{report['feature_bytes_max']} bytes a message"
    )
    return Row(
        "demo, cloud to path", report["latency_ms_median"], report["latency_ms_p95"], note=note
    )


def _services(bag: Path) -> Iterator[Row]:
    started, graph = time.perf_counter(), replay_graph(PlayerSettings(bag=str(bag), loop=True))
    with runner.running(graph.nodes) as processes, client_node("bench") as node:
        heard: list[PlanStatus] = []
        node.create_subscription(PlanStatus, topics.plan_status("ego"), heard.append, 10)
        while not any(status.result.status == "ok" and not status.local for status in heard):
            rclpy.spin_once(node, timeout_sec=0.05)
            if any(process.poll() is not None for process in processes.values()):
                raise InputError("a node stopped; its message is above")
        yield Row("start to first plan", 1e3 * (time.perf_counter() - started))

        def call(client: Any, request: Any) -> None:
            rclpy.spin_until_future_complete(node, client.call_async(request), timeout_sec=10)

        for name, (kind, fields) in REQUESTS.items():
            client = node.create_client(kind, topics.service(name))
            client.wait_for_service(5)
            yield Row(
                f"/v2v/{name}, with the graph running",
                *measure(partial(call, client, kind.Request(asker="ego", **fields))),
            )
        yield Row("v2v-llm ask", _run("ask", "what is ahead of me?"))
        del heard[:]
        while len(heard) < 15 or any(s.local or s.result.status != "ok" for s in heard[-2:]):
            rclpy.spin_once(node, timeout_sec=0.05)
        processes["llm"].kill()  # just after a plan, which is the worst moment
        started = time.perf_counter()
        while not heard[-1].local and time.perf_counter() < started + 10:
            rclpy.spin_once(node, timeout_sec=0.05)
        yield Row("the LLM node's death to a local plan", 1e3 * (time.perf_counter() - started))


def rows(points: np.ndarray) -> Iterator[Row]:
    os.environ.update(private_domain())
    yield Row("v2v-llm --help", *measure(partial(_run, "--help"), 1, 1))
    cloud, types = resized(points, 125_000), standard_types()
    timed = measure(lambda: bytes(types.serialize_cdr(cloud_message(1, "lidar", cloud), CLOUD)))
    yield Row("building and serializing a 2 MB cloud", *timed)
    yield _demo()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        bag = folder / "bag"
        step = {
            "stamp": 0,
            "agents": [{"id": "ego", "boxes": []}],
            "questions": [{"asker": "ego", "text": "anything at [5, 0]?"}],
        }
        points.tofile(folder / "cloud.bin")
        (folder / "steps.jsonl").write_text(json.dumps(step))
        (folder / "case.json").write_text(json.dumps(CASE))
        commands = {
            "simulate, 10 s": ("simulate", bag, "--scene", "demo"),
            "convert, that bag": ("convert", bag, folder / "copy"),
            "detect, one file": ("detect", folder / "cloud.bin"),
            "answer, one step": ("answer", folder / "steps.jsonl"),
            "make-qa, that bag": ("make-qa", bag, "--out", folder / "qa"),
            "eval, that bag": ("eval", bag),
            "replay, that bag": ("replay", bag),
            "coalition, one case": ("coalition", folder / "case.json"),
            "train, 20 steps of the adapter": (
                "train",
                "adapter",
                "--data",
                bag,
                "--steps",
                20,
                "--out",
                folder,
            ),
            "eval fusion, 2 s": ("eval", "fusion", "--clips", 1, "--seconds", 2),
            "eval coalition, one case and clip": ("eval", "coalition", "--cases", 1, "--clips", 1),
            "eval closed-loop, one episode": ("eval", "closed-loop", "--episodes", 1),
            "doctor": ("doctor", "--listen", 0),
        }
        for name, arguments in commands.items():
            yield Row(f"v2v-llm {name}", _run(*arguments))
        yield from _services(bag)
