"""Clips after perception: what each agent would send, beside the truth."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from v2v_llm_ros.datasets.clips import Clip, Frame, View
from v2v_llm_ros.features.extraction import extract, shared_points, upright
from v2v_llm_ros.features.record import Features, Role
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import VEHICLE, Detections, Labels, corners
from v2v_llm_ros.perception.detector import Detector
from v2v_llm_ros.simulation.emulator import Emulator, ErrorRates, expected_points
from v2v_llm_ros.simulation.lidar import coarse
from v2v_llm_ros.simulation.recording import record
from v2v_llm_ros.simulation.world import World

SURE_SCORE = 0.9
LABEL_RANGE = (100.0, 40.0)


@dataclass(frozen=True)
class Moment:
    stamp: float
    features: list[Features]  # the first is the ego's
    labels: Labels  # in the map
    vehicles_only: bool = False  # pedestrians are left out of both

    def labels_for(self, agent: int) -> Labels:
        """In that agent's frame."""
        pose = self.features[agent].pose
        return self.labels if pose is None else self.labels.moved(poses.inverse(pose))


def cropped(moment: Moment, reach: tuple[float, float], vehicles_only: bool = False) -> Moment:
    """Only the objects that lie wholly within that x and y of the ego."""
    ego = moment.features[0].pose

    def counted(objects: Detections | Labels, pose: np.ndarray | None) -> np.ndarray:
        within = (np.abs(corners(objects.moved(poses.between(pose, ego)).boxes)) <= reach).all(
            axis=(1, 2)
        )
        return within & ((objects.classes == VEHICLE) | (not vehicles_only))

    def within(sent: Features) -> Features:
        seen = sent.scene_map
        seen = seen and replace(seen, peaks=seen.peaks[counted(seen.peaks, sent.pose)])
        found = sent.detections[counted(sent.detections, sent.pose)]
        return replace(sent, detections=found, scene_map=seen)

    features = list(map(within, moment.features))
    labels = moment.labels[counted(moment.labels, np.eye(4))]
    return Moment(moment.stamp, features, labels, vehicles_only or moment.vehicles_only)


def as_v2v4real(moment: Moment) -> Moment:
    return cropped(moment, LABEL_RANGE, vehicles_only=True)


def _role(view: View) -> Role:
    return Role.ROADSIDE if view.roadside else Role.PLANNER


def bare_report(frame: Frame, view: View) -> Features:
    """A view's points as it would send them, with nothing detected."""
    nothing = Detections.from_rows(np.empty(0))
    report = Features(view.name, frame.stamp, view.pose, nothing, role=_role(view))
    if view.pose is None or view.points is None:
        return report
    pose, points = upright(view.pose, view.points, report.role)
    return replace(report, pose=pose, points=shared_points(points))


def perceive(
    frames: Iterable[Frame],
    detector: Detector | None,
    message: str = "compact",
    errors: bool = True,
) -> list[Moment]:
    """A view's own boxes are used as they are, and a cloud is detected.

    With neither, the labels stand in for detections, with a real detector's `errors` or without.
    """
    emulator = Emulator(0)

    def features(frame: Frame, view: View) -> Features:
        found = view.detections
        if found is None:
            assert view.pose is not None
            if view.points is not None:
                assert detector
                return extract(
                    detector, view.name, frame.stamp, view.pose, view.points, _role(view), message
                )[0]
            labels = frame.labels_for(view)
            found = Detections(labels.boxes, np.full(len(labels), SURE_SCORE), labels.classes)
            if errors:
                emulator.renew_clutter([view.pose])
                found = emulator.detect(
                    view.name, view.pose, frame.labels, expected_points(labels.boxes)
                )
        return Features(
            view.name, frame.stamp, view.pose, found, head_maps=view.head_maps, role=_role(view)
        )

    return [
        Moment(frame.stamp, [features(frame, view) for view in frame.views], frame.labels)
        for frame in frames
    ]


def perceive_clip(
    clip: Clip, detector: Callable[[], Detector], message: str = "compact", errors: bool = True
) -> list[Moment]:
    """`detector` is called only if the clip has clouds."""
    moments = perceive(clip.frames, detector() if clip.has_clouds else None, message, errors)
    return [as_v2v4real(moment) for moment in moments] if clip.v2v4real else moments


def emulate_frame(emulator: Emulator, frame: Frame, counts: np.ndarray) -> Moment:
    """From a frame swept with `lidar.coarse` sensors."""
    placed = [(view, view.pose) for view in frame.views if view.pose is not None]
    emulator.renew_clutter([pose for _, pose in placed])
    features = [
        Features(
            view.name,
            frame.stamp,
            pose,
            emulator.detect(view.name, pose, frame.labels, 4 * points),
            role=_role(view),
        )
        for (view, pose), points in zip(placed, counts, strict=True)
    ]
    return Moment(frame.stamp, features, frame.labels)


def emulate(world: World, duration: float, rates: ErrorRates | None = None) -> list[Moment]:
    """Far faster than `perceive`: a coarse sweep says what is visible, and errors are drawn."""
    world.agents = [replace(agent, lidar=coarse(agent.lidar)) for agent in world.agents]
    emulator = Emulator(world.seed, rates)
    return [emulate_frame(emulator, *observed) for observed in record(world, duration)]


def without_poses(moment: Moment) -> Moment:
    """As another detector's exported boxes come: vehicles only, all in the ego's frame."""
    moment = as_v2v4real(moment)
    assert moment.features[0].pose is not None
    to_ego = poses.inverse(moment.features[0].pose)
    features = [
        Features(f.sender, f.stamp, None, f.detections.moved(to_ego @ f.pose))
        for f in moment.features
    ]
    return Moment(moment.stamp, features, moment.labels_for(0))
