"""Aligns every sender's tracks in time and space, and merges them into one list of objects."""

import math
from dataclasses import dataclass, field

import numpy as np

from v2v_llm_ros.features.record import Features, Role
from v2v_llm_ros.fusion import tracker
from v2v_llm_ros.fusion.association import Association
from v2v_llm_ros.fusion.motion import Motion, advanced
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import VEHICLE

OWN_BOX = (0.0, 0.0, -1.0, 4.6, 1.9, 1.6, 0.0)  # a connected vehicle, in its own frame
ROUGH_WEIGHT = 0.01  # of a far peak, beside a detector's box of the same object
_OWN_TRACK = tracker.new_tracks(np.array([[*OWN_BOX, 0, VEHICLE, False]]))


@dataclass(frozen=True)
class Source:
    """What is known of one sender."""

    features: Features
    tracks: np.ndarray  # rows of `tracker`, in the map
    motion: Motion | None
    previous: Features | None = None


@dataclass(frozen=True)
class Agent:
    """A sender, as a scene uses it."""

    source: Source
    pose: np.ndarray | None  # at the scene's stamp, in the scene's frame; None if unknown
    sweep_pose: np.ndarray | None  # the same, when it made its sweep
    correction: np.ndarray  # (2,), added to its own map to agree with the others
    tracks: np.ndarray  # moved to the scene's stamp and frame
    objects: np.ndarray  # the scene's object for each track
    body: int | None  # the object that is this vehicle

    @property
    def name(self) -> str:
        return self.source.features.sender

    @property
    def own_pose(self) -> np.ndarray:
        """At the scene's stamp, in the map as the agent's own localiser has it."""
        pose = _shifted(self.pose, -self.correction)
        assert pose is not None
        return pose


@dataclass(frozen=True, eq=False)
class Scene:
    """Objects in the map or, when no agent has a pose, in the first agent's frame."""

    stamp: float
    agents: list[Agent]
    boxes: np.ndarray  # (N, 7)
    velocities: np.ndarray  # (N, 2)
    classes: np.ndarray  # (N,)
    scores: np.ndarray = field(init=False)  # (N, agents): each agent's latest score, or zero
    mean_scores: np.ndarray = field(init=False)  # likewise, along the track
    connected: np.ndarray = field(init=False)  # (N,) whether the object is one of the agents
    rough: np.ndarray = field(init=False)  # (N,) whether it is known only from far peaks

    def __post_init__(self) -> None:
        both = np.zeros((2, len(self.boxes), len(self.agents)))
        for index, agent in enumerate(self.agents):
            both[:, agent.objects, index] = agent.tracks[:, [tracker.SCORE, tracker.MEAN_SCORE]].T
        connected = np.zeros(len(self.boxes), bool)
        connected[[agent.body for agent in self.agents if agent.body is not None]] = True
        rough = ~connected
        for agent in self.agents:
            rough[agent.objects[agent.tracks[:, tracker.ROUGH] == 0]] = False
        self.__dict__.update(scores=both[0], mean_scores=both[1], connected=connected, rough=rough)

    @property
    def posed(self) -> bool:
        return self.agents[0].source.features.pose is not None

    @property
    def mapped(self) -> bool:
        return any(agent.source.features.scene_map for agent in self.agents)

    def index(self, name: str) -> int:
        return [agent.name for agent in self.agents].index(name)


def _shifted(pose: np.ndarray | None, correction: np.ndarray) -> np.ndarray | None:
    if pose is None:
        return None
    pose = pose.astype(float)
    pose[:2, 3] += correction
    return pose


def _own_track(pose: np.ndarray, motion: Motion | None) -> np.ndarray:
    own, heading = _OWN_TRACK.copy(), poses.heading(pose)
    own[0, :3], own[0, tracker.YAW] = poses.move_points(pose, own[0, :3]), heading
    if motion:
        course = heading + motion.course
        own[0, tracker.VELOCITY] = motion.speed * math.cos(course), motion.speed * math.sin(course)
    return own


def _average(merged: np.ndarray, agents: list[Agent], stamp: float) -> None:
    """Sets each object to the mean of its tracks, favouring sure and fresh ones."""
    tracks = np.concatenate([agent.tracks for agent in agents])
    objects = np.concatenate([agent.objects for agent in agents])
    late = np.concatenate([np.full(len(a.tracks), stamp - a.source.features.stamp) for a in agents])
    weight = (tracks[:, tracker.SCORE] + 0.3 * tracks[:, tracker.MEAN_SCORE] + 1e-3) ** 3 / (
        1 + 30 * late**2
    )
    weight *= np.where(tracks[:, tracker.ROUGH], ROUGH_WEIGHT, 1)
    best = np.lexsort((weight, objects))
    merged[objects[best], 6] = tracks[best, 6]
    for columns, share in (
        (range(6), weight),
        (
            range(tracker.VELOCITY_X, tracker.VELOCITY_X + 2),
            weight / tracks[:, tracker.SPEED_VARIANCE],
        ),
    ):
        total = np.bincount(objects, share, len(merged))
        for column in columns:
            sums = np.bincount(objects, share * tracks[:, column], len(merged))
            np.divide(sums, total, out=merged[:, column], where=total > 0)


def build_scene(sources: list[Source]) -> Scene:
    """The scene at the newest source's stamp. The first source sets its frame."""
    stamp = max(source.features.stamp for source in sources)
    sweep_poses = [source.features.pose for source in sources]
    if sweep_poses[0] is None:
        sweep_poses[0] = np.eye(4)
    present = [
        None if pose is None else advanced(pose, source.motion, stamp - source.features.stamp)
        for pose, source in zip(sweep_poses, sources, strict=True)
    ]
    own = {
        index: _own_track(pose, source.motion)
        for index, (pose, source) in enumerate(zip(present, sources, strict=True))
        if pose is not None and source.features.role != Role.ROADSIDE
    }
    merged = np.concatenate([np.empty((0, tracker.COLUMNS)), *own.values()])
    bodies, agents = {index: row for row, index in enumerate(own)}, []
    for index, source in enumerate(sources):
        tracks, body = source.tracks.copy(), bodies.get(index)
        tracker.coast(tracks, stamp - source.features.stamp)
        association = Association(tracks, merged, body)
        correction = association.correction()
        tracks[:, tracker.XY] += correction
        if body is not None:
            own[index][0, tracker.XY] += correction
            merged[body] = own[index][0]
        objects = association.objects()
        unmatched = np.flatnonzero(objects < 0)
        objects[unmatched] = range(len(merged), len(merged) + len(unmatched))
        merged = np.concatenate([merged, tracks[unmatched]])
        placed = _shifted(present[index], correction), _shifted(sweep_poses[index], correction)
        agents.append(Agent(source, *placed, correction, tracks, objects, body))
    _average(merged, agents, stamp)
    for index, body in bodies.items():
        merged[body, tracker.VELOCITY] = own[index][0, tracker.VELOCITY]
        if sources[index].features.pose is not None:  # it knows its heading better than others do
            merged[body, 6] = own[index][0, 6]
    return Scene(
        stamp,
        agents,
        merged[:, tracker.BOX].copy(),
        merged[:, tracker.VELOCITY].copy(),
        merged[:, tracker.CLASS].astype(int),
    )
