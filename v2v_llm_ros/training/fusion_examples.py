"""Training examples for the fusion baselines: an asker, its partners, and what they show."""

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from v2v_llm_ros.baselines.methods import partners_of
from v2v_llm_ros.datasets.clips import Clip, Frame
from v2v_llm_ros.evaluation.moments import bare_report
from v2v_llm_ros.features.record import Features, Role
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import Labels
from v2v_llm_ros.simulation.recording import MIN_POINTS, observe
from v2v_llm_ros.simulation.scenarios import random_world
from v2v_llm_ros.training.sweeps import points_on

LAGS = (0, 0, 0, 1, 2, 3)  # sweeps by which the last agent may be late


class Witness(NamedTuple):
    report: Features  # with its points, and no boxes
    shown: np.ndarray  # the ids of the labels that they show


class Meeting(NamedTuple):
    asker: Witness
    partners: list[Witness]
    labels: Labels  # in the map

    def shown_labels(self) -> Labels:
        """In the asker's frame, and without the asker."""
        shown = np.concatenate([each.shown for each in (self.asker, *self.partners)])
        labels = self.labels[np.isin(self.labels.ids, shown)]
        labels = labels.moved(poses.between(np.eye(4), self.asker.report.pose))
        return labels[np.hypot(*labels.boxes.T[:2]) > 1.5]


MeetingSource = Callable[[Random], list[Meeting]]


def _witnesses(frame: Frame, counts: Sequence[np.ndarray] | np.ndarray) -> list[Witness]:
    return [
        Witness(bare_report(frame, view), frame.labels.ids[on_each >= MIN_POINTS])
        for view, on_each in zip(frame.views, counts, strict=True)
    ]


def _meetings(witnesses: list[Witness], frame: Frame, rng: Random) -> list[Meeting]:
    """Each vehicle that swept in this frame asks, with up to three of those in range."""
    meetings = []
    for asker in witnesses:
        if asker.report.stamp == frame.stamp and asker.report.role != Role.ROADSIDE:
            near = [each for each in witnesses if partners_of(asker.report, [each.report])]
            count = min(rng.choice((0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3)), len(near))
            meetings.append(Meeting(asker, rng.sample(near, count), frame.labels))
    return meetings


def simulated_meetings(rng: Random) -> list[Meeting]:
    roadside = int(rng.random() < 0.3)
    world = random_world(rng.getrandbits(62), 2.0, 4, roadside)
    prompt, world.agents = world.agents[:-1], world.agents[-1:]
    late = _witnesses(*observe(world))
    for _ in range(rng.choice(LAGS)):
        world.traffic.step()
    world.agents = prompt
    frame, counts = observe(world)
    everything = Frame(frame.stamp, [], world.labels())
    return _meetings(_witnesses(frame, counts) + late, everything, rng)


def recorded_meetings(clips: Sequence[Clip], rng: Random) -> list[Meeting]:
    clip = rng.choices(clips, [len(clip.frames) for clip in clips])[0]
    index = rng.randrange(len(clip.frames))
    frame, earlier = clip.frames[index], clip.frames[max(index - rng.choice(LAGS), 0)]
    witnesses = []
    for each, views in ((frame, frame.views[:-1]), (earlier, earlier.views[-1:])):
        counts = [
            points_on(v.points, each.labels_for(v).boxes) for v in views if v.points is not None
        ]
        witnesses += _witnesses(Frame(each.stamp, views, each.labels), counts)
    return _meetings(witnesses, frame, rng)
