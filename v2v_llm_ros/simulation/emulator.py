"""Detections drawn from labels, with the misses and false alarms of a real detector.

The default error rates were set to resemble the official PointPillars on V2V4Real's training split.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import (
    PEDESTRIAN,
    VEHICLE,
    Detections,
    Labels,
    suppress,
    unit_vectors,
)
from v2v_llm_ros.perception import presets

GHOSTS = 128  # car-like clutter near the agents, at most
SLOTS = 1024  # objects whose errors are remembered from frame to frame
PERSISTENCE = 0.93  # of an error, from one frame to the next


@dataclass(frozen=True)
class ErrorRates:
    boldness: float = 0.0  # added to the logit of every score
    clutter: float = 1.3  # pieces of clutter for each real object
    jitter: float = 1.0  # scales the error in position
    misalignment: float = 0.25  # metres of steady error in each helper's boxes


def expected_points(boxes: np.ndarray) -> np.ndarray:
    """For labels with no cloud: roughly how many points a box in plain view would get."""
    return (
        9000
        * boxes[:, 5]
        * np.sqrt(boxes[:, 3] * boxes[:, 4])
        / (boxes[:, 0] ** 2 + boxes[:, 1] ** 2 + 9)
    )


class Emulator:
    """One clip's detectors. Errors persist over time, and clutter fools several agents at once."""

    def __init__(self, seed: int, rates: ErrorRates | None = None) -> None:
        self.rng, self.rates = np.random.default_rng(seed), rates or ErrorRates()
        self._ghosts, self._lure = np.full((GHOSTS, 7), 1e9), np.zeros(GHOSTS)
        self._dupe = np.zeros(GHOSTS, int)  # the agent that each piece is most like a car to
        self._difficulty = (
            self.rng.exponential(0.35, SLOTS) - 0.25
        )  # of each object, for every agent
        self._errors: dict[str, np.ndarray] = {}
        self._offsets: dict[str, np.ndarray] = {}

    def renew_clutter(self, agent_poses: list[np.ndarray]) -> None:
        """Call once a frame: replaces the clutter that the agents have left behind."""
        rng, places = self.rng, np.array([pose[:2, 3] for pose in agent_poses])
        nearest = np.linalg.norm(self._ghosts[:, None, :2] - places, axis=-1).min(axis=1)
        for index in np.flatnonzero((nearest > 80) | (rng.random(GHOSTS) < 0.025)):
            dupe = rng.integers(len(agent_poses))
            pose, self._dupe[index] = agent_poses[dupe], -1 if rng.random() < 0.1 else dupe
            place = [rng.uniform(-70, 70), rng.choice((-1, 1)) * rng.uniform(6, 38), -1]
            yaw = poses.heading(pose) + rng.choice((0, 0, np.pi / 2)) + rng.normal(0, 0.2)
            size = np.array([4.5, 1.95, 1.65]) * rng.lognormal(0, (0.1, 0.06, 0.08))
            self._ghosts[index] = [*poses.move_points(pose, np.array(place)), *size, yaw]
            self._lure[index] = -1.55 + rng.exponential(0.42)

    def detect(self, name: str, pose: np.ndarray, labels: Labels, points: np.ndarray) -> Detections:
        """In the agent's frame, from labels in the map and the points that it has on each."""
        rng, rates = self.rng, self.rates
        if name not in self._errors:
            self._offsets[name] = rng.normal(0, rates.misalignment * bool(self._errors), 2)
            self._errors[name] = rng.normal(size=(SLOTS + GHOSTS, 4))
        memory = self._errors[name]
        memory[:] = PERSISTENCE * memory + np.sqrt(1 - PERSISTENCE**2) * rng.normal(
            size=memory.shape
        )
        count = int(np.clip(rates.clutter * len(labels), 5, GHOSTS))
        everything = Labels(
            np.concatenate([labels.boxes, self._ghosts[:count]]),
            np.concatenate([labels.ids % SLOTS, SLOTS + np.arange(count)]),
            np.concatenate([labels.classes, np.full(count, VEHICLE)]),
        ).moved(poses.inverse(pose))
        boxes, walking = everything.boxes, everything.classes == PEDESTRIAN
        slow, fast = memory[everything.ids], rng.normal(size=(len(boxes), 6))
        support = np.log1p(points * (1 + 2 * walking[: len(labels)]))
        order = list(self._errors).index(name)
        helper, fooled = order > 0, np.isin(self._dupe[:count], (-1, order))
        distance = np.hypot(boxes[:, 0], boxes[:, 1])
        lure = (
            self._lure[:count] - 1.3 * ~fooled + (np.minimum(distance[len(labels) :], 55) - 45) / 45
        )
        evidence = (
            1.1 - 5.0 * np.exp(-((support / 2.45) ** 1.9)) - self._difficulty[labels.ids % SLOTS]
        )
        strength = np.concatenate([evidence, lure])
        strength -= 0.5 * (boxes[:, 3] > 6.5)  # trucks are rare in training sets
        scores = expit(strength + rates.boldness + 0.36 * slow[:, 0] + 0.33 * fast[:, 0])
        spread = rates.jitter * (0.07 + 0.7 * (1 - scores) ** 3) * np.where(walking, 0.4, 1)
        along, across = (0.7 * (slow[:, 1:3] + fast[:, 1:3]) * spread[:, None]).T
        # Helpers' sweeps are not quite simultaneous with the ego's, which shows on moving objects.
        along = (
            1.6 * along * np.maximum(boxes[:, 3] / 5, 1)
            + 2 * rates.misalignment * helper * slow[:, 3] * np.abs(slow[:, 3]) * ~walking
        )
        boxes[:, :2] += unit_vectors(boxes[:, 6]) * along[:, None]
        boxes[:, :2] += (
            unit_vectors(boxes[:, 6] + np.pi / 2) * across[:, None] + self._offsets[name]
        )
        boxes[:, 3:5] *= np.exp(0.05 * fast[:, 3:5])
        boxes[:, 6] += 0.35 * spread * fast[:, 5]
        within = (np.abs(boxes[:, :2]) < (presets.X_LIMIT, presets.Y_LIMIT)).all(axis=1)
        kept = np.flatnonzero((scores > presets.BOX_SCORE) & within & (distance > 2.5))
        found = Detections(boxes, scores, everything.classes)[kept[np.argsort(-scores[kept])]]
        return found[suppress(found.boxes, presets.NMS_IOU)]
