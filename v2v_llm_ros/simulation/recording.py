"""A world's sweeps and labels as frames."""

from collections.abc import Iterator

import numpy as np

from v2v_llm_ros.datasets.clips import FRAME_PERIOD, START, Frame, View
from v2v_llm_ros.simulation.world import World

MIN_POINTS = 3  # an object is labelled when some agent has this many points on it
LABEL_MEMORY = 0.55  # seconds that it stays labelled after that


def observe(world: World, last_seen: np.ndarray | None = None) -> tuple[Frame, np.ndarray]:
    """The present frame, and the (agents, labels) counts of points on each label.

    `last_seen` holds each object's last time in view, and is updated.
    """
    clouds, counts = zip(*(world.sweep(agent) for agent in world.agents), strict=True)
    views = [
        View(agent.name, world.pose(agent), points, roadside=agent.actor is None)
        for agent, points in zip(world.agents, clouds, strict=True)
    ]
    labelled = np.max(counts, axis=0) >= MIN_POINTS
    labelled[[agent.actor for agent in world.agents if agent.actor is not None]] = True
    if last_seen is not None:
        last_seen[labelled] = world.traffic.time
        labelled = world.traffic.time - last_seen < LABEL_MEMORY
    frame = Frame(START + world.traffic.time, views, world.labels()[labelled])
    return frame, np.array(counts)[:, labelled]


def record(world: World, duration: float) -> Iterator[tuple[Frame, np.ndarray]]:
    """Steps the world, observing it ten times a second."""
    last_seen = np.full(len(world.labels()), -np.inf)
    for _ in range(round(duration / FRAME_PERIOD)):
        yield observe(world, last_seen)
        world.traffic.step()
