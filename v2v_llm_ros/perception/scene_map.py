"""What a sweep shows besides its boxes: seen and hidden space, and weak objectness peaks."""

from dataclasses import dataclass

import numpy as np

from v2v_llm_ros.geometry.boxes import Detections

BEARINGS = 360  # bearing k points k degrees anticlockwise from +x


@dataclass(frozen=True)
class SceneMap:
    free_range: np.ndarray  # (BEARINGS,) metres seen to be free; beyond lies hidden space
    peaks: Detections  # candidates too weak to count as boxes, or beyond the detector's range

    def seen_beyond(self, points: np.ndarray) -> np.ndarray:
        """Metres of free space seen past each (..., 2) point; negative where it is hidden."""
        x, y = points[..., 0], points[..., 1]
        bearing = np.rint(np.arctan2(y, x) * (BEARINGS / (2 * np.pi))).astype(int)
        return self.free_range[bearing] - np.sqrt(x * x + y * y)  # negative bearings wrap round
