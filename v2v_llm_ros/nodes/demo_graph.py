"""The demo: a simulated bag, and the graph that plays it."""

import os
import secrets
from pathlib import Path

from v2v_llm_ros.datasets.bag_writer import write_frames
from v2v_llm_ros.nodes.graph import LOCAL_ONLY, Graph, replay_graph
from v2v_llm_ros.settings import DemoSettings, validated
from v2v_llm_ros.simulation.recording import record
from v2v_llm_ros.simulation.scenarios import hidden_pedestrian

SCENE_SECONDS = 10.0


def private_domain() -> dict[str, str]:
    """This host only, in a domain of its own unless the user has chosen one."""
    return {
        **LOCAL_ONLY,
        "ROS_DOMAIN_ID": os.environ.get("ROS_DOMAIN_ID") or str(1 + secrets.randbelow(100)),
    }


def demo_graph(folder: Path, alone: bool = False, **options: object) -> Graph:
    """Writes the bag into `folder`. `options` are the player's; a duration of 0 loops for ever."""
    settings = validated(
        DemoSettings, {"bag": str(folder / "bag"), "loop": True, **options}, "demo"
    )
    world = hidden_pedestrian()
    if alone:
        del world.agents[1:]
    length = min(max(settings.duration or SCENE_SECONDS, 0.1), SCENE_SECONDS)
    write_frames(Path(settings.bag), (frame for frame, _ in record(world, length)))
    return replay_graph(settings)
