"""A labelled bag as a clip, for training and evaluation."""

import math
import os
from functools import lru_cache
from pathlib import Path

import numpy as np

from v2v_llm_ros.datasets.bag_agents import TransformTree, find_agents
from v2v_llm_ros.datasets.bag_reader import Bag
from v2v_llm_ros.datasets.bag_writer import LABELS_TOPIC
from v2v_llm_ros.datasets.clips import FRAME_PERIOD, Clip, Frame, LazyFrames, View
from v2v_llm_ros.datasets.clouds import CloudReader
from v2v_llm_ros.datasets.message_fields import MARKERS, pose_of, seconds
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.features.extraction import mounted
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import PEDESTRIAN, VEHICLE, Labels
from v2v_llm_ros.geometry.pose_buffer import PoseBuffer
from v2v_llm_ros.settings import Config, VehicleSettings


@lru_cache(maxsize=8)
def _opened(path: Path, process: int) -> Bag:
    """A forked worker must not share its parent's file position."""
    return Bag(path)


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path = path
        with Bag(path) as bag:
            if bag.topics.get(LABELS_TOPIC) != MARKERS:
                raise InputError(f"{path} has no labels: a MarkerArray of cubes on {LABELS_TOPIC}")
            self.tree = TransformTree(bag)
            self.agents = {
                agent.points_topic: agent for agent in find_agents(bag, self.tree, Config())
            }
            self.tracks = {
                a.pose_topic: PoseBuffer(math.inf) for a in self.agents.values() if a.pose_topic
            }
            for record in bag.read(self.tracks):
                message = record.message()
                self.tracks[record.topic].add(seconds(message.header.stamp), pose_of(message))
            self.times = [record.time for record in bag.read([LABELS_TOPIC])]

    def _pose(self, agent: VehicleSettings, stamp: float) -> np.ndarray | None:
        if agent.fixed_pose:
            return poses.from_euler(agent.fixed_pose)
        if agent.pose_source == "tf":
            return self.tree.lookup(agent.map_frame, agent.base_frame, stamp)
        return self.tracks[agent.pose_topic].at(stamp)

    def __call__(self, index: int) -> Frame:
        time, views, cubes = self.times[index], {}, []
        window = time - FRAME_PERIOD / 2, time + FRAME_PERIOD / 2
        for record in _opened(self.path, os.getpid()).read([LABELS_TOPIC, *self.agents], *window):
            message = record.message()
            if record.topic == LABELS_TOPIC:
                cubes = [marker for marker in message.markers if marker.action == 0]
                continue
            agent = self.agents[record.topic]
            pose = self._pose(agent, seconds(message.header.stamp))
            if pose is not None:
                points = mounted(
                    poses.from_euler(agent.mount or [0] * 6), CloudReader().from_message(message)
                )
                views[record.topic] = View(
                    agent.name, pose, points, roadside=agent.role == "roadside"
                )
        if not views:
            raise InputError(f"{self.path} has labels at {time:.2f} s, but no cloud with a pose")
        placed = [(pose_of(cube), cube.scale) for cube in cubes]
        boxes = [
            [*pose[:3, 3], size.x, size.y, size.z, poses.heading(pose)] for pose, size in placed
        ]
        classes = [PEDESTRIAN if cube.ns == "pedestrian" else VEHICLE for cube in cubes]
        labels = Labels(
            np.reshape(boxes, (-1, 7)),
            np.array([cube.id for cube in cubes], int),
            np.array(classes, int),
        )
        trucks = frozenset(cube.id for cube in cubes if cube.ns == "truck")
        return Frame(
            time, [views[topic] for topic in self.agents if topic in views], labels, trucks
        )


def read_clip(path: Path) -> Clip:
    reader = _Reader(path)
    return Clip(path.name, LazyFrames(len(reader.times), reader))
