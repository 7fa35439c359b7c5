"""Trains the BEV planner by imitation, on a trained fusion network's maps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from torch import Tensor, nn

from v2v_llm_ros.baselines import bev_planner
from v2v_llm_ros.baselines.methods import Method, partners_of
from v2v_llm_ros.datasets.clips import START, Frame, View
from v2v_llm_ros.evaluation.moments import Moment, bare_report
from v2v_llm_ros.evaluation.questions import FRAME_STRIDE, FRAMES_AHEAD, future_positions
from v2v_llm_ros.fusion.motion import Odometer
from v2v_llm_ros.simulation.recording import observe
from v2v_llm_ros.simulation.scenarios import random_world
from v2v_llm_ros.training.driving_examples import Example

STRIDE = 15  # frames between examples


def simulated_frames(seed: int) -> Iterator[Frame]:
    """Only the one frame that becomes an example has clouds."""
    world = random_world(seed, 5.0, 2)
    for step in range(STRIDE + FRAMES_AHEAD):
        views = [View(agent.name, world.pose(agent)) for agent in world.agents]
        frame = Frame(START + world.traffic.time, views, world.labels())
        yield replace(frame, views=observe(world)[0].views) if step == STRIDE - 1 else frame
        world.traffic.step()


def examples(method: Method, frames: Iterable[Frame]) -> list[Example]:
    """Each is a map, a motion and the waypoints that followed."""
    moments, situations, odometers = [], [], defaultdict[str, Odometer](Odometer)
    for index, frame in enumerate(frames):
        used = index % STRIDE == STRIDE - 1
        reports = [bare_report(frame, v if used else replace(v, points=None)) for v in frame.views]
        moments.append(
            Moment(frame.stamp, [replace(r, points=None) for r in reports], frame.labels)
        )
        for agent, own in enumerate(reports):
            assert own.pose is not None
            motion = odometers[own.sender].add(frame.stamp, own.pose)
            if motion and own.points is not None:
                maps = method(own, partners_of(own, reports)).head_maps
                assert maps is not None
                situations.append((index, agent, maps, bev_planner.describe(motion)))
    return [
        (maps, motion, future[FRAME_STRIDE - 1 :: FRAME_STRIDE].astype(np.float32))
        for index, agent, maps, motion in situations
        if (future := future_positions(moments, index, agent)) is not None
    ]


class BevObjective(nn.Module):
    def __init__(self, planner: bev_planner.BevPlanner) -> None:
        super().__init__()
        self.network = planner

    def forward(self, batch: list[Tensor]) -> dict[str, Tensor]:
        maps, motions, waypoints = (part.to(self.network.query.device) for part in batch)
        return {"waypoints": 2 * (self.network(maps, motions) - waypoints).abs().mean()}
