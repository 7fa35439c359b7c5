"""A world's sweeps and labels as frames."""

from collections.abc import Iterator

import numpy as np

from v2v_llm_ros.datasets.clips import FRAME_PERIOD, Frame, View
from v2v_llm_ros.simulation.world import World

MIN_POINTS = 3  # an object is labelled when some agent has this many points on it
START = 1000.0  # stamp of a simulation's time zero; ROS reads a zero stamp as "unset"


def observe(world: World) -> tuple[Frame, np.ndarray]:
    """The present frame, and the (agents, labels) counts of points on each label."""
    clouds, counts = zip(*(world.sweep(agent) for agent in world.agents), strict=True)
    views = [
        View(agent.name, world.pose(agent), points, roadside=agent.actor is None)
        for agent, points in zip(world.agents, clouds, strict=True)
    ]
    labelled = np.max(counts, axis=0) >= MIN_POINTS
    labelled[[agent.actor for agent in world.agents if agent.actor is not None]] = True
    frame = Frame(START + world.traffic.time, views, world.labels()[labelled])
    return frame, np.array(counts)[:, labelled]


def record(world: World, duration: float) -> Iterator[Frame]:
    for _ in range(round(duration / FRAME_PERIOD)):
        yield observe(world)[0]
        world.traffic.step()
