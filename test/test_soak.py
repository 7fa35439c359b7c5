"""A looping replay with four vehicles, whose nodes are killed at random and started again."""

import os
import time
from collections import defaultdict
from functools import partial
from random import Random

import numpy as np
import psutil
import pytest
from graph_probe import probing
from rosgraph_msgs.msg import Clock
from v2v_llm_ros.msg import PlanStatus

from v2v_llm_ros import limits
from v2v_llm_ros.datasets.bag_writer import write_frames
from v2v_llm_ros.datasets.message_fields import seconds
from v2v_llm_ros.nodes import runner
from v2v_llm_ros.nodes.graph import LOCAL_ONLY, replay_graph
from v2v_llm_ros.settings import PlayerSettings
from v2v_llm_ros.simulation.recording import record
from v2v_llm_ros.simulation.scenarios import random_world

MINUTES = float(os.environ.get("V2V_LLM_SOAK_MINUTES", 0))
RATE = float(os.environ.get("V2V_LLM_SOAK_RATE", 1))
IN_TRANSIT = 0.5  # seconds by the wall, in which a plan may meet a clock that has just gone back


@pytest.mark.skipif(not MINUTES, reason="set V2V_LLM_SOAK_MINUTES")
@pytest.mark.timeout(60 * MINUTES + 400)
def test_memory_stays_flat_and_no_stale_plan_passes_as_fresh(tmp_path):
    write_frames(tmp_path / "bag", (frame for frame, _ in record(random_world(5, 10, 4), 10)))
    graph = replay_graph(PlayerSettings(bag=str(tmp_path / "bag"), loop=True, rate=RATE))
    specs, rng = {spec.name: spec for spec in graph.nodes}, Random(0)
    clock, rewound, plans, memory = [0.0], [0.0], [], defaultdict(list)

    def tick(message):
        if seconds(message.clock) < clock[0]:
            rewound[0] = time.monotonic()
        clock[0] = seconds(message.clock)

    def hear(name, status):
        if status.result.status == "ok" and time.monotonic() > rewound[0] + IN_TRANSIT:
            age = clock[0] - seconds(status.header.stamp)
            plans.append((name, status.local, age))

    with probing(*graph.nodes) as probe:
        probe.node.create_subscription(Clock, "/clock", tick, 1)
        for name in graph.vehicles:
            probe.node.create_subscription(
                PlanStatus, f"/{name}/plan_status", partial(hear, name), 10
            )
        probe.until(lambda: plans)
        started, kills = time.monotonic(), 0
        while (done := (time.monotonic() - started) / (60 * MINUTES)) < 1:
            probe.pause(5)
            for name, process in probe.processes.items():
                assert process.poll() is None, f"{name} died by itself"
                memory[name, process.pid].append(
                    psutil.Process(process.pid).memory_info().rss / 1e6
                )
            if done < 0.95 and rng.random() < 0.12:
                # The ego's node, and later the LLM node, live long enough for a leak to show.
                name = rng.choice(
                    ["cav1_vehicle", "cav2_vehicle", "cav3_vehicle"] + ["llm"] * 3 * (done < 0.4)
                )
                probe.processes[name].kill()
                probe.processes[name].wait()
                probe.processes[name] = runner.start(specs[name], tmp_path, LOCAL_ONLY)
                kills = kills + 1
        before = len(plans)
        probe.until(
            lambda: {name for name, local, *_ in plans[before:] if not local} == {*graph.vehicles}
        )
        last = {
            name: memory[name, probe.processes[name].pid]
            for name in ("llm", "ego_vehicle", "player")
        }
    local, ages = np.array([plan[1:] for plan in plans]).T
    growth = {
        name: np.median(mb[-len(mb) // 4 :]) - np.median(mb[len(mb) // 4 : len(mb) // 2])
        for name, mb in last.items()
    }
    print(
        f"{kills} kills; {len(plans)} plans, {local.sum():.0f} local;",
        f"ages {ages.min():.2f} to {ages.max():.2f} s",
    )
    print(
        {
            name: f"{last[name][-1]:.0f} MB, {more:+.1f} since its second quarter"
            for name, more in growth.items()
        }
    )
    assert ages.min() > -0.3 and ages.max() < limits.MAX_AGE + 0.2
    assert max(growth.values()) < 25
