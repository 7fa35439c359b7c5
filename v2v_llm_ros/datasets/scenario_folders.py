"""V2V4Real, OPV2V, V2XSet and V2X-Real: a folder for each clip, and in it for each agent."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from v2v_llm_ros.datasets.clips import FRAME_PERIOD, START, Clip, Frame, LazyFrames, View
from v2v_llm_ros.datasets.clouds import CloudReader
from v2v_llm_ros.datasets.tagged_yaml import read_yaml
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import PEDESTRIAN, VEHICLE, Labels, iou, move_boxes

MIRROR = np.diag([1.0, -1, 1, 1])
SAME_OBJECT_IOU = 0.3
UNASSOCIATED = 1_000_000  # spaces out the ids that only one agent's labels use
_PEOPLE = {
    "child",
    "roadworker",
    "pedestrian",
    "scooter",
    "scooterrider",
    "motorcycle",
    "motorcylerider",
    "bicyclerider",
}
_TRUCKS = {"truck", "van", "trashcan", "concretetruck", "bus"}


def agent_folders(clip: Path) -> list[Path]:
    """Vehicles in string order, so that the first is the ego; then roadside units."""
    found = [
        child
        for child in clip.iterdir()
        if re.fullmatch(r"-?\d+", child.name) and any(child.glob("[0-9]*.yaml"))
    ]
    return sorted(found, key=lambda folder: (folder.name.startswith("-"), folder.name))


def pose_from_six(values: Any) -> np.ndarray:
    """x, y, z, roll, yaw, pitch in degrees, composed as Rz(yaw)·Ry(-pitch)·Rx(-roll)."""
    x, y, z, roll, yaw, pitch = values
    return poses.from_euler([x, y, z, *np.radians([-roll, -pitch, yaw])])


def _lidar_pose(values: Any) -> np.ndarray:
    pose = np.array(values, float)
    if pose.shape not in ((4, 4), (6,)) or not np.isfinite(pose).all():
        raise ValueError("lidar_pose must be a finite 4x4 matrix or six numbers")
    return pose if pose.ndim == 2 else pose_from_six(pose)


def _objects(record: dict[str, Any], agent: int, to_map: np.ndarray) -> tuple[Labels, set[int]]:
    boxes, ids, classes, trucks = [], [], [], set()
    for key, item in (record.get("vehicles") or {}).items():
        centre = np.add(item["location"], item["center"])
        boxes.append([*centre, *np.multiply(item["extent"], 2), np.radians(item["angle"][1])])
        shared = int(item.get("ass_id", key))
        ids.append(shared if shared >= 0 else UNASSOCIATED * (agent + 1) + int(key))
        kind = str(item.get("obj_type", "")).lower()
        classes.append(PEDESTRIAN if kind in _PEOPLE else VEHICLE)
        if kind in _TRUCKS:
            trucks.add(ids[-1])
    moved = move_boxes(to_map, np.array(boxes, float).reshape(-1, 7))
    return Labels(moved, np.array(ids, int), np.array(classes, int)), trucks


def _merged(known: Labels, more: Labels) -> Labels:
    """The earlier agent's copy of an object wins, whether they share its id or only its place."""
    overlapping = (iou(more.boxes, known.boxes) > SAME_OBJECT_IOU).any(axis=1)
    more = more[~np.isin(more.ids, known.ids) & ~overlapping]
    return Labels(
        *(
            np.concatenate([getattr(part, name) for part in (known, more)])
            for name in ("boxes", "ids", "classes")
        )
    )


def _read_frame(agents: list[Path], stems: list[str], index: int) -> Frame:
    views, trucks = [], set[int]()
    labels = Labels(np.empty((0, 7)), np.empty(0, int), np.empty(0, int))
    for number, folder in enumerate(agents):
        path = folder / f"{stems[index]}.yaml"
        if not path.exists():
            continue
        record, binary = read_yaml(path), path.with_suffix(".bin").exists()
        points = CloudReader().from_file(path.with_suffix(".bin" if binary else ".pcd"))
        try:
            pose = to_map = _lidar_pose(
                record["lidar_pose"]
            )  # V2V4Real's boxes are in the LiDAR's frame
            if binary:  # V2X-Real
                to_map, points[:, 3] = np.eye(4), 0
            elif np.ndim(record["lidar_pose"]) == 1:  # OPV2V and V2XSet are left-handed
                to_map, pose = MIRROR, MIRROR @ pose @ MIRROR
                points[:, 1] *= -1
            objects, large = _objects(record, number, to_map)
        except (KeyError, IndexError, ValueError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is not a frame of a known dataset: {error!r}") from error
        labels, roadside = _merged(labels, objects), folder.name.startswith("-")
        name = f"rsu{folder.name[1:]}" if roadside else f"cav{folder.name}" if number else "ego"
        views.append(View(name, pose, points, roadside=roadside))
        trucks |= large
    return Frame(START + index * FRAME_PERIOD, views, labels, frozenset(trucks))


def read_clip(folder: Path) -> Clip:
    agents = agent_folders(folder)
    stems = sorted((path.stem for path in agents[0].glob("*.yaml") if path.stem.isdigit()), key=int)
    if not stems:
        raise InputError(f"{agents[0]} has no frames named like 000000.yaml")
    first = read_yaml(agents[0] / f"{stems[0]}.yaml")
    v2v4real = isinstance(first, dict) and np.ndim(first.get("lidar_pose", 0)) == 2
    return Clip(folder.name, LazyFrames(len(stems), partial(_read_frame, agents, stems)), v2v4real)
