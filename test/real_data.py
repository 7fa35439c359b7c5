"""Readers for the optional folder of real evaluation data, which is never committed."""

import os
from pathlib import Path

import numpy as np
import pytest

from v2v_llm_ros.evaluation.average_precision import average_precision, match
from v2v_llm_ros.geometry.boxes import VEHICLE

FOLDER = Path(os.environ.get("V2V_LLM_REAL_DATA", Path(__file__).parents[2] / "shared" / "data"))
needed = pytest.mark.skipif(
    not FOLDER.is_dir(), reason="no real data: set V2V_LLM_REAL_DATA to its folder"
)


def sweeps(*patterns):
    return [dict(np.load(path)) for pattern in patterns for path in sorted(FOLDER.glob(pattern))]


def points_of(sweep):
    points = np.column_stack([sweep["xyz_cm"].T / 100, sweep["intensity"] / 255])
    return np.ascontiguousarray(points, np.float32)


def vehicle_ap(found, labelled):
    """AP@0.5 within 50 m, |y| < 38 m and the labelled sector."""
    frames = []
    for detections, sweep in zip(found, labelled, strict=True):

        def inside(boxes, sweep=sweep):
            x, y = boxes[:, 0], boxes[:, 1]
            sector = np.abs(np.degrees(np.arctan2(y, x))) <= sweep["labelled_half_angle_deg"]
            return (np.hypot(x, y) < 50) & (np.abs(y) < 38) & sector

        vehicles = sweep["classes"] <= 1
        truth = sweep["boxes"][vehicles].astype(float)
        ignored = ~inside(truth) | (sweep["box_points"][vehicles] < 5)
        scored = detections[(detections.classes == VEHICLE) & inside(detections.boxes)]
        frames.append(match(scored, truth, 0.5, ignored))
    return average_precision(frames)
