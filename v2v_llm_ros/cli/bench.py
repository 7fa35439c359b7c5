from pathlib import Path
from typing import Literal, get_args

from v2v_llm_ros.settings import ModelSettings

Part = Literal["detector", "central", "cooperation", "live"]


def run(
    model: ModelSettings,
    parts: tuple[Part, ...] = get_args(Part),
    cloud: Path | None = None,
    official_weights: str = "",
    large: bool = False,
    json: bool = False,
) -> None:
    """Times each stage and the whole graph, each beside its baseline from the same run.

    Args:
        parts: cooperation is coalitions, advice and the fusion baselines. live is
            the commands, the services and the demo; it needs ROS.
        cloud: A real sweep, .pcd or .bin. Default: a simulated one.
        official_weights: net_epoch60.pth. Default: random weights in its layout.
        large: Also a 7B-shaped model with random weights. It needs a GPU with 40 GB.
        json: Print one object.
    """
    import logging
    import os
    import platform
    from dataclasses import asdict
    from json import dumps

    from tabulate import tabulate

    from v2v_llm_ros import devices
    from v2v_llm_ros.bench import central, cooperation, detectors
    from v2v_llm_ros.datasets.clouds import CloudReader
    from v2v_llm_ros.errors import InputError
    from v2v_llm_ros.simulation.scenarios import hidden_pedestrian

    devices.use_threads(model.threads)
    device, world = devices.choose(model.device), hidden_pedestrian()
    if large and device.type != "cuda":
        raise InputError("--large needs a GPU")
    points = CloudReader().from_file(cloud) if cloud else world.sweep(world.agents[0])[0]
    names = [
        line.partition(":")[2].strip()
        for line in Path("/proc/cpuinfo").read_text().splitlines()
        if line.startswith("model name")
    ]
    hardware = (
        f"{(names or [platform.machine()])[0]}, {len(os.sched_getaffinity(0))} cores; models on "
        f"{devices.describe(device)}"
    )
    rows = []
    for part in parts:
        if part == "live":
            from v2v_llm_ros.bench import live

            stages = live.rows(points)
        elif part == "detector":
            stages = detectors.rows(points, device, official_weights)
        else:
            stages = central.rows(model, large) if part == "central" else cooperation.rows(model)
        for row in stages:
            logging.getLogger(__name__).info("%s: %.2f ms", row.stage, row.median_ms)
            rows.append({**asdict(row), "ratio": row.ratio})
    if json:
        print(dumps({"hardware": hardware, "rows": rows}))
    else:
        columns = ("stage", "median_ms", "p95_ms", "baseline_ms", "ratio", "note")
        print(
            hardware,
            tabulate(
                [[row[key] for key in columns] for row in rows], columns, "github", floatfmt=",.2f"
            ),
            sep="\n\n",
        )
