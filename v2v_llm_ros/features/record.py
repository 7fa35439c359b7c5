"""One agent's report of one sweep."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from v2v_llm_ros import limits
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.geometry.boxes import CLASSES, Detections
from v2v_llm_ros.perception.scene_map import SceneMap


class Role(IntEnum):
    PLANNER = 0  # a vehicle that always sends, and is given plans
    HELPER = 1  # a vehicle that only lends its view
    ROADSIDE = 2  # a fixed helper


@dataclass(frozen=True)
class Features:
    sender: str
    stamp: float  # seconds, of the sweep
    pose: np.ndarray | None  # in the map; None where all boxes are in the asker's frame already
    detections: Detections  # in the sender's frame, like the maps
    scene_map: SceneMap | None = None
    head_maps: np.ndarray | None = None  # the paper's scene features
    role: Role = Role.PLANNER
    instance: int = 0  # drawn when the sender starts, to tell two of one name apart
    points: np.ndarray | None = None  # (N, 4), for the fusion baselines that need them

    def __post_init__(self) -> None:
        rows = self.detections.rows()
        if len(rows) > limits.MAX_BOXES:
            raise InputError(f"{len(rows)} boxes is over the limit of {limits.MAX_BOXES}")
        if not (np.abs(rows) <= limits.MAX_COORDINATE).all():
            raise InputError(f"box values must be finite and within ±{limits.MAX_COORDINATE:g}")
        if (rows[:, 3:6] <= 0).any() or (np.abs(rows[:, 7] - 0.5) > 0.5).any():
            raise InputError("a box needs positive sizes and a score from 0 to 1")
        if not set(rows[:, 8].tolist()) <= set(range(len(CLASSES))):
            raise InputError("a box has an unknown class")
        if self.pose is not None and not (np.abs(self.pose) <= limits.MAX_MAP_COORDINATE).all():
            raise InputError(f"a pose must be finite and within {limits.MAX_MAP_COORDINATE:g} m")
