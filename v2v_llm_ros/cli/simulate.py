from pathlib import Path
from typing import Literal

from tyro.conf import Positional

from v2v_llm_ros.cli.convert import Storage


def run(
    out: Positional[Path],
    seed: int = 0,
    duration: float = 10.0,
    vehicles: int = 2,
    roadside_units: int = 0,
    scene: Literal["any", "highway", "street", "intersection", "demo"] = "any",
    storage: Storage = "mcap",
) -> None:
    """Writes a simulated rosbag2 with clouds, odometry, /tf and labels.

    Args:
        out: The new bag.
        seed: The same seed gives the same bag.
        duration: Seconds, up to 600.
        vehicles: Connected vehicles: ego, cav1, ...
        roadside_units: Fixed sensors on poles: rsu1, ...
        scene: The road layout. demo is the hidden pedestrian, with its own two vehicles.
        storage: The bag's storage.
    """
    from tqdm import tqdm

    from v2v_llm_ros.datasets.bag_writer import write_frames
    from v2v_llm_ros.datasets.clips import FRAME_PERIOD
    from v2v_llm_ros.errors import InputError
    from v2v_llm_ros.simulation.recording import record
    from v2v_llm_ros.simulation.scenarios import hidden_pedestrian, random_world

    if not FRAME_PERIOD <= duration <= 600:
        raise InputError("the duration is from 0.1 to 600 s")
    if scene == "demo":
        world = hidden_pedestrian(seed)
    else:
        world = random_world(
            seed, duration, vehicles, roadside_units, None if scene == "any" else scene
        )
    frames = (frame for frame, _ in record(world, duration))
    write_frames(
        out, tqdm(frames, "simulating", round(duration / FRAME_PERIOD), unit=" frames"), storage
    )
    print(out)
