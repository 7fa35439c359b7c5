"""The one description of each graph. The launch files and the `v2v-llm` runner both read it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from v2v_llm_ros.datasets.bag_agents import TransformTree, find_agents
from v2v_llm_ros.datasets.bag_reader import Bag
from v2v_llm_ros.datasets.message_fields import FEATURES
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.settings import DemoSettings, LlmSettings, PlayerSettings, VehicleSettings
from v2v_llm_ros.view.animation import check_video_path

LOCAL_ONLY = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}
SENDERS_WITHIN = 5.0  # seconds of a features bag in which its senders are looked for


@dataclass(frozen=True)
class NodeSpec:
    executable: str
    name: str
    parameters: dict[str, Any]
    ends_graph: bool = False  # when it finishes, so do the others
    namespace: str = "/"


@dataclass(frozen=True)
class Graph:
    nodes: list[NodeSpec]
    vehicles: list[str]  # for the view
    map_frame: str


@dataclass(frozen=True)
class Cast:
    """Who is in a bag."""

    agents: list[VehicleSettings]  # those with clouds
    features_topic: str | None  # recorded features, played when there are no clouds
    names: list[str]
    map_frame: str


def _parameters(settings: BaseModel, sim_time: bool) -> dict[str, Any]:
    return {**settings.model_dump(mode="json", exclude_defaults=True), "use_sim_time": sim_time}


def vehicle_spec(settings: VehicleSettings, sim_time: bool = False) -> NodeSpec:
    return NodeSpec("vehicle_node", f"{settings.name}_vehicle", _parameters(settings, sim_time))


def llm_spec(settings: LlmSettings, sim_time: bool = False) -> NodeSpec:
    return NodeSpec(
        "llm_node", f"{settings.serve}_llm".lstrip("_"), _parameters(settings, sim_time)
    )


def find_cast(bag: Bag, tree: TransformTree, settings: PlayerSettings) -> Cast:
    agents = find_agents(bag, tree, settings.load_config())
    if settings.fixed_pose and len(agents) > 1:
        raise InputError(
            "fixed_pose is for a bag with one sensor; give each its own in a config file"
        )
    if agents:
        return Cast(agents, None, [agent.name for agent in agents], agents[0].map_frame)
    if not (recorded := bag.of_kind(FEATURES)):
        raise InputError(f"{bag.path} has neither point clouds nor recorded features")
    first = bag.first(recorded[0])
    senders = {
        record.message().sender
        for record in bag.read(recorded[:1], stop=first.time + SENDERS_WITHIN)
    }
    return Cast([], recorded[0], sorted(senders), first.message().header.frame_id)


def replay_graph(settings: PlayerSettings) -> Graph:
    """Fails here, before any node starts, on whatever can be known from the files."""
    if settings.video:
        check_video_path(Path(settings.video))
    if settings.record and Path(settings.record).exists():
        raise InputError(f"{settings.record} exists already; choose another name, or remove it")
    with Bag(Path(settings.bag).expanduser()) as bag:
        if settings.offset > bag.end - bag.start:
            raise InputError(
                f"the offset is past the end of the bag, which lasts {bag.end - bag.start:.1f} s"
            )
        cast = find_cast(bag, TransformTree(bag), settings)
    threads = max(len(os.sched_getaffinity(0)) // (len(cast.agents) + 1), 1)
    nodes = [
        llm_spec(settings.load_config().for_llm(threads=threads, map_frame=cast.map_frame), True)
    ]
    for agent in cast.agents:
        update: dict[str, Any] = {"threads": agent.threads or threads}
        if agent.pose_source == "tf":  # the player reads TF from the bag, and sends it as odometry
            update |= {"pose_source": "odometry", "pose_topic": ""}
        nodes.append(vehicle_spec(agent.model_copy(update=update), True))
    player = "demo_node" if isinstance(settings, DemoSettings) else "player_node"
    nodes.append(NodeSpec(player, "player", _parameters(settings, False), ends_graph=True))
    return Graph(nodes, cast.names, cast.map_frame)
