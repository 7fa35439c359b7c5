"""The learned planner: a correction to the kinematic rollout, given the objects judged real."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from v2v_llm_ros import weight_files
from v2v_llm_ros.fusion.viewpoint import Objects
from v2v_llm_ros.geometry.boxes import PEDESTRIAN, along_and_across
from v2v_llm_ros.planning import paths
from v2v_llm_ros.planning.conflicts import occupancy, predicted
from v2v_llm_ros.planning.paths import WAYPOINT_STEP, WAYPOINTS, Curve
from v2v_llm_ros.planning.pilot import Brief

NEAREST = 8  # objects that the planner looks at
DECISIVE = 6.0  # metres; a larger correction, such as braking for something, is not slight
FORECAST = np.arange(0, 4.01, 0.5)
OWN_INPUTS, OBJECT_INPUTS = 15, 22


class Situation(NamedTuple):
    """The planner's input. It is the same for a scene and its mirror image."""

    own: np.ndarray  # (OWN_INPUTS,)
    objects: np.ndarray  # (NEAREST, OBJECT_INPUTS); the first column is the chance of being real
    speeds: np.ndarray  # (WAYPOINTS,) of the rollout
    turning: np.ndarray  # (2,) turn rate and its change: the only signed inputs


def _describe_objects(path: Curve, speed: float, objects: Objects) -> np.ndarray:
    taken = occupancy(path, objects.boxes, predicted(objects, FORECAST))
    near, far, clearance, heading = taken.near, taken.far, taken.clearance(), taken.heading
    worry = (
        np.maximum(clearance, 0) * 8
        + np.abs(near) / (1 + speed / 10)
        + 2 * FORECAST
        + 200 * (far < 2)
    )
    worry = worry.min(axis=1) + 200 * (near[:, 0] + far[:, 0] < -8) + 15 * (1 - objects.real)
    kept = np.argsort(worry)[: min(NEAREST, np.count_nonzero(worry < 80))]
    objects, near, clearance, heading = objects[kept], near[kept], clearance[kept], heading[kept]
    rows, blocking = np.arange(len(kept)), clearance < 0.4
    first = np.where(blocking.any(axis=1), blocking.argmax(axis=1), clearance.argmin(axis=1))
    room, direction = near[rows, first], heading[rows, first]
    along, across = along_and_across(objects.velocities, direction)
    closing, gap = speed - np.maximum(along, 0), np.maximum(room - 1.5, 0.3)
    described = np.zeros((NEAREST, OBJECT_INPUTS), np.float32)
    described[rows] = np.column_stack(
        [
            objects.real,
            objects.classes == PEDESTRIAN,
            np.tanh(clearance[:, ::2]),
            np.tanh(clearance[:, ::4] / 5),
            blocking.mean(axis=1),
            FORECAST[first] / 2,
            near[:, 0] / 30,
            room / 30,
            np.tanh(room / 6),
            along / 10,
            np.tanh(along / 2),
            np.tanh(np.abs(across) / 3),
            np.tanh(closing / 5),
            np.tanh(closing * np.abs(closing) / (8 * gap)),
            np.tanh((1 + speed) / gap),
            np.tanh((room / max(speed, 2) - FORECAST[first]) / 3),
        ]
    )
    return described


def describe(brief: Brief) -> Situation:
    path, motion, objects, cruise = brief
    speed, own = motion.speed, np.zeros(OWN_INPUTS, np.float32)
    own[:7] = (
        speed / 10,
        np.tanh(speed),
        np.tanh(speed / 5),
        motion.acceleration / 2,
        np.tanh(motion.acceleration),
        abs(motion.turn_rate) * 3,
        np.sign(motion.turn_rate) * np.tanh(motion.recent_turn_change * 3),
    )
    if cruise is not None:
        stations = np.arange(paths.SAMPLES) * path.spacing
        comfortable = np.minimum(np.sqrt(2.2 / (np.abs(path.curvatures()) + 1e-4)), cruise)
        ahead = np.interp(np.arange(4) * (2 + speed), stations, comfortable)
        approach = np.sqrt(comfortable**2 + 1.6 * stations).min()
        own[7:] = 1, cruise / 10, *np.tanh((np.array([cruise, approach, *ahead]) - speed) / 4)
    turning = np.tanh(np.array([motion.turn_rate, motion.recent_turn_change]) * 2) * (
        cruise is None
    )
    speeds = paths.rollout_speeds(motion)
    return Situation(
        own,
        _describe_objects(path, speed, objects),
        speeds.astype(np.float32),
        turning.astype(np.float32),
    )


def _mlp(before: int, width: int, after: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(before, width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.ReLU(),
        nn.Linear(width, after),
    )


class Planner(nn.Module):
    def __init__(self, trust: float = 1.0) -> None:
        """`trust` is the share of a slight correction that applies to a vehicle with no route."""
        super().__init__()
        self.trust = trust
        self.threats = _mlp(OWN_INPUTS + OBJECT_INPUTS, 96, 32)
        self.head = _mlp(OWN_INPUTS + 32, 128, 3 * WAYPOINTS)

    def forward(
        self, own: Tensor, objects: Tensor, speeds: Tensor, turning: Tensor
    ) -> tuple[Tensor, Tensor]:
        """(B, WAYPOINTS) speeds along the path, which may be negative, and offsets to its left."""
        paired = torch.cat([objects, own[:, None].expand(-1, NEAREST, -1)], dim=2)
        threat = (self.threats(paired).relu() * objects[:, :, :1]).amax(dim=1)
        change, steering = self.head(torch.cat([own, threat], dim=1)).split(
            [WAYPOINTS, 2 * WAYPOINTS], dim=1
        )
        drift = (steering.view(-1, WAYPOINTS, 2) * turning[:, None]).sum(dim=2).cumsum(dim=1) * 0.2
        return speeds + change.cumsum(dim=1) * 0.5, (drift * speeds * WAYPOINT_STEP).cumsum(dim=1)

    @torch.no_grad()
    def propose(self, briefs: Sequence[Brief]) -> list[np.ndarray]:
        """(WAYPOINTS, 2) waypoints for each."""
        batch = [
            torch.from_numpy(np.stack(part)) for part in zip(*map(describe, briefs), strict=True)
        ]
        speeds, offsets = (part.double().numpy() for part in self(*batch))
        rollout = batch[2].numpy()
        change = speeds.clip(0) - rollout
        slight = np.exp(-((change.sum(axis=1, keepdims=True) * WAYPOINT_STEP / DECISIVE) ** 4))
        trust = 1 - (1 - self.trust) * slight * [[brief.cruise is None] for brief in briefs]
        speeds, offsets = rollout + trust * change, trust * offsets
        # Sideways drift stops when the vehicle does.
        steps = speeds * WAYPOINT_STEP
        drift = np.diff(offsets, prepend=0).clip(-0.6 * steps, 0.6 * steps)
        return [
            brief.path.place(*moves)
            for brief, *moves in zip(briefs, steps.cumsum(1), drift.cumsum(1), strict=True)
        ]

    def save(self, path: Path) -> None:
        weight_files.save(path, "planner", self.state_dict(), {"trust": self.trust})


def load_planner(weights: Path | str | None = None) -> Planner:
    path = weight_files.locate("planner", weights)
    with weight_files.loading(path, "planner"):
        tensors, config = weight_files.read(path, "planner")
        planner = Planner(**config)
        planner.load_state_dict(tensors)
    return planner.eval()
