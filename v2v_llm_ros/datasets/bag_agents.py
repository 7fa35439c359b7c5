"""Works out which agents a bag holds, and where each one's poses are."""

import math
import os
import re
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from v2v_llm_ros import limits
from v2v_llm_ros.datasets.bag_reader import Bag
from v2v_llm_ros.datasets.message_fields import CLOUD, ODOMETRY, POSE, TF, pose_of, seconds
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.pose_buffer import PoseBuffer
from v2v_llm_ros.settings import Config, VehicleSettings

VIEW_CLOUD = "view_cloud"  # the last part of the topic on which a node shows its own cloud


class TransformTree:
    """A whole bag's /tf and /tf_static, so that a start offset loses none of it."""

    def __init__(self, bag: Bag) -> None:
        self._links: dict[str, tuple[str, np.ndarray | PoseBuffer]] = {}
        for record in bag.read(bag.of_kind(TF)):
            for link in record.message().transforms:
                child, parent = link.child_frame_id.lstrip("/"), link.header.frame_id.lstrip("/")
                if record.topic.endswith("static"):
                    self._links[child] = parent, pose_of(link)
                    continue
                history = self._links.setdefault(child, (parent, PoseBuffer(math.inf)))[1]
                if isinstance(history, PoseBuffer):
                    history.add(seconds(link.header.stamp), pose_of(link))

    def chain(self, frame: str) -> list[str]:
        """The frame and its ancestors."""
        frames = [frame.lstrip("/")]
        while frames[-1] in self._links and self._links[frames[-1]][0] not in frames:
            frames.append(self._links[frames[-1]][0])
        return frames

    def rigid_root(self, frame: str) -> str:
        """The highest frame that `frame` is fixed to: usually the vehicle's base."""
        chain = self.chain(frame)
        return next((f for f in chain[:-1] if isinstance(self._links[f][1], PoseBuffer)), chain[-1])

    def lookup(self, target: str, source: str, stamp: float) -> np.ndarray | None:
        """The pose of `source` in `target`; None where the tree does not connect them then."""
        chains = self.chain(target), self.chain(source)
        common = next((frame for frame in chains[0] if frame in chains[1]), None)
        if common is None:
            return None
        results = []
        for chain in chains:
            pose = np.eye(4)
            for frame in chain[: chain.index(common)]:
                link = self._links[frame][1]
                step = link.at(stamp) if isinstance(link, PoseBuffer) else link
                if step is None:
                    return None
                pose = step @ pose
            results.append(pose)
        return poses.inverse(results[0]) @ results[1]


def _six(pose: np.ndarray) -> tuple[float, ...]:
    return (*pose[:3, 3].tolist(), *Rotation.from_matrix(pose[:3, :3]).as_euler("xyz").tolist())


def _name_for(topic: str, clouds: list[str]) -> str:
    parts = topic.strip("/").split("/")
    if len(clouds) == 1 and not (
        len(parts) == 2 and parts[1] == "points" and "_node" not in parts[0]
    ):
        return "ego"
    shared = (
        len(os.path.commonprefix([other.strip("/").split("/")[:-1] for other in clouds]))
        if len(clouds) > 1
        else 0
    )
    if shared and shared >= len(parts) - 1 and len(parts) > 1:
        raise InputError(
            f"{' and '.join(clouds)} may be one vehicle's sensors; say which to use in a config "
            "file, as `vehicles: {ego: {points_topic: ...}}`"
        )
    name = re.sub(r"[^A-Za-z0-9]+", "_", parts[shared]).strip("_")[: limits.MAX_NAME]
    return name if limits.NAME.fullmatch(name) else f"cav{name}"[: limits.MAX_NAME].rstrip("_")


def _cloud_topics(bag: Bag, config: Config) -> dict[str, str]:
    """A config file that names any cloud topic names them all."""
    named = {name: config.for_vehicle(name).points_topic for name in config.vehicles}
    if any(named.values()):
        return {
            name: "/" + (topic or f"{name}/points").lstrip("/") for name, topic in named.items()
        }
    clouds = [topic for topic in bag.of_kind(CLOUD) if not topic.endswith(VIEW_CLOUD)]
    found = {_name_for(topic, clouds): topic for topic in clouds}
    if len(found) < len(clouds):
        raise InputError(
            f"cannot tell the vehicles apart in {', '.join(clouds)}; set each one's "
            "points_topic in a config file"
        )
    if unknown := config.vehicles.keys() - found.keys() if found else None:
        raise InputError(
            f"the config names {min(unknown)}, but the bag's vehicles are {', '.join(found)}"
        )
    return dict(sorted(found.items(), key=lambda item: item[0] != "ego"))


def _pose_topic(bag: Bag, name: str, clouds: dict[str, str]) -> str | None:
    """A topic is a vehicle's if it has its name, or lies nearer its cloud than any other's."""

    def shared(topic: str, other: str) -> int:
        return len(os.path.commonprefix([topic.split("/"), clouds[other].split("/")]))

    def mine(topic: str) -> bool:
        nearest = all(
            shared(topic, name) > shared(topic, other) for other in clouds if other != name
        )
        return "goal" not in topic and (nearest or name in topic.split("/"))

    for kind in (ODOMETRY, POSE):
        topics = list(filter(mine, bag.of_kind(kind)))
        topics = (
            [t for t in topics if t == f"/{name}/odom"]
            or [t for t in topics if name in t.split("/")]
            or topics
        )
        if len(topics) > 1:
            raise InputError(
                f"{name}'s poses could be on {' or '.join(topics)}; set its pose_topic in a "
                "config file"
            )
        if topics:
            return topics[0]
    return None


def _agent(
    bag: Bag, tree: TransformTree, config: Config, name: str, clouds: dict[str, str]
) -> VehicleSettings:
    topic, alone = clouds[name], len(clouds) == 1
    if bag.topics.get(topic) != CLOUD:
        raise InputError(
            f"the bag has no clouds on {topic}; it has them on: "
            f"{', '.join(bag.of_kind(CLOUD)) or 'no topic'}"
        )
    found: dict[str, Any] = {
        "points_topic": topic,
        "role": "roadside" if name.startswith("rsu") else "planner",
    }
    given, cloud = config.for_vehicle(name), bag.first(topic).message().header
    if given.fixed_pose:
        return config.for_vehicle(name, **found)
    sensor = cloud.frame_id.lstrip("/")
    pose_topic = "/" + given.pose_topic.lstrip("/") if given.pose_topic else None
    if given.pose_source != "tf":
        pose_topic = pose_topic or _pose_topic(bag, name, clouds)
    in_tree = given.map_frame in tree.chain(sensor)
    if pose_topic and bag.topics.get(pose_topic) not in (ODOMETRY, POSE):
        raise InputError(f"the bag has no Odometry or PoseStamped on {pose_topic}")
    first = bag.first(pose_topic).message() if pose_topic else None
    frame = first.header.frame_id.lstrip("/") if first else ""
    if first and (frame == given.map_frame or not in_tree):
        if frame != given.map_frame and not (alone and frame):
            raise InputError(
                f"{name}'s poses are in {frame!r}, not in the shared frame "
                f"{given.map_frame!r}; if the vehicles do share it, set map_frame"
            )
        base = getattr(first, "child_frame_id", "").lstrip("/") or tree.rigid_root(sensor)
        found |= {
            "pose_topic": pose_topic,
            "pose_source": "pose" if bag.topics[pose_topic or ""] == POSE else "odometry",
            "map_frame": frame,
        }
    elif in_tree:
        base = given.base_frame or tree.rigid_root(sensor)
        if base == given.map_frame:
            fixed = tree.lookup(base, sensor, 0.0)
            assert fixed is not None
            return config.for_vehicle(name, **found, fixed_pose=_six(fixed))
        found |= {"pose_source": "tf", "base_frame": base}
    else:
        raise InputError(
            f"the bag has no poses for {topic}: no Odometry or PoseStamped, and no TF from "
            f"{given.map_frame!r} "
            f"to {sensor!r}. For a fixed sensor, give --fixed-pose X Y Z ROLL PITCH YAW"
        )
    mount = tree.lookup(base, sensor, seconds(cloud.stamp))
    if mount is not None and base != sensor:
        found["mount"] = _six(mount)
    return config.for_vehicle(name, **found)


def find_agents(bag: Bag, tree: TransformTree, config: Config) -> list[VehicleSettings]:
    topics = _cloud_topics(bag, config)
    if len(topics) > limits.MAX_AGENTS:
        raise InputError(f"{len(topics)} vehicles is over the limit of {limits.MAX_AGENTS}")
    return [_agent(bag, tree, config, name, topics) for name in topics]
