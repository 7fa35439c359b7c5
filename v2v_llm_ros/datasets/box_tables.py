"""Clips that hold boxes but no clouds: `labels.csv`, with `detections.csv` or `poses.csv`."""

from pathlib import Path

import numpy as np

from v2v_llm_ros.datasets.clips import FRAME_PERIOD, Clip, Frame, View
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import Detections, Labels

_BOX = ["x", "y", "z", "l", "w", "h", "yaw"]
_POSE = ["x", "y", "z", "qx", "qy", "qz", "qw"]
MARKER = "labels.csv*"


def _table(folder: Path, stem: str, columns: list[str], optional: str = "") -> np.ndarray | None:
    """The named columns of a plain or gzipped table; the optional one last, or zeros."""
    path = next(folder.glob(f"{stem}.csv*"), None)
    if path is None:
        return None
    try:
        table = np.genfromtxt(
            path, delimiter=",", names=True, case_sensitive="lower", encoding="utf-8-sig", ndmin=1
        )
        names = table.dtype.names or ()
        extra = table[optional] if optional in names else np.zeros(len(table))
        rows = np.column_stack([*(table[name] for name in columns), extra])
    except (ValueError, IndexError) as error:
        raise InputError(
            f"{path} needs the comma-separated columns {', '.join(columns)}: {error}"
        ) from error
    if not np.isfinite(rows).all():
        raise InputError(
            f"{path}: row {np.isfinite(rows).all(axis=1).argmin() + 1} has a value that is "
            "not a number"
        )
    return rows


def read_clip(folder: Path) -> Clip:
    """Boxes are in the ego's frame at that instant. Classes 2 and above count as pedestrians."""
    labels = _table(folder, "labels", ["frame", "id", *_BOX], "class")
    found = _table(folder, "detections", ["frame", "agent", *_BOX, "score"], "class")
    track = _table(folder, "poses", ["frame", *_POSE])
    if labels is None or (found is None and track is None):
        raise InputError(f"{folder} needs labels.csv, and detections.csv or poses.csv")
    placed = (
        {} if track is None else {int(row[0]): poses.from_quaternion(row[1:8]) for row in track}
    )
    agents = [0] if found is None else sorted({0, *found[:, 1].astype(int)})
    last = int(max(table[:, 0].max(initial=0) for table in (labels, found) if table is not None))
    frames = []
    for number in placed or range(last + 1):
        rows, pose = labels[labels[:, 0] == number], placed.get(number)
        truth = Labels(rows[:, 2:9], rows[:, 1].astype(int), (rows[:, 9] >= 2).astype(int))
        views = [View("ego", pose)]
        if found is not None:
            rows = found[found[:, 0] == number]
            rows[:, 10] = rows[:, 10] >= 2
            views = [
                View(
                    f"cav{k}" if k else "ego",
                    pose,
                    detections=Detections.from_rows(rows[rows[:, 1] == k, 2:]),
                )
                for k in agents
            ]
        frames.append(
            Frame(number * FRAME_PERIOD, views, truth if pose is None else truth.moved(pose))
        )
    return Clip(folder.name, frames)
