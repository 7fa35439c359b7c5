"""The V2V-LLM authors' feature arrays: `NNNN_<name>.npy`, numbered by frame through a split."""

from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from v2v_llm_ros.datasets.clips import FRAME_PERIOD, START, Clip, Frame, LazyFrames, View
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import Detections, Labels

MARKER = "[0-9]*_gt.npy"
AGENTS = {"ego": "ego", "1": "cav1"}
# The arrays do not say where one clip ends, so a whole split is recognised by its length.
_TEST = (147, 114, 144, 198, 180, 310, 304, 221, 375)
_TRAIN = (
    147, 405, 157, 1244, 133, 217, 122, 148, 410, 315, 119, 107, 124, 89, 80, 145,
    293, 111, 183, 177, 275, 286, 229, 120, 168, 450, 135, 143, 149, 165, 151, 108,
)  # fmt: skip
CLIP_LENGTHS = {sum(lengths): lengths for lengths in (_TEST, _TRAIN)}
LEAKED_CLIP = (
    "2022-03-15-09-54-40_0"  # how the name of the clip in both splits ends; it is the first
)


def boxes_from_corners(corners: np.ndarray) -> np.ndarray:
    """(N, 8, 3) corners that run (+,-), (+,+), (-,+), (-,-) in length and width, bottom first."""
    corners = corners.reshape(-1, 8, 3).astype(float)
    edges = corners[:, [0, 1, 4]] - corners[:, [3, 0, 0]]
    yaw = np.arctan2(edges[:, 0, 1], edges[:, 0, 0])
    return np.column_stack([corners.mean(axis=1), np.linalg.norm(edges, axis=2), yaw])


def _read_frame(folder: Path, numbers: list[str], index: int) -> Frame:
    def load(subfolder: str, name: str) -> np.ndarray:
        path = folder / subfolder / f"{numbers[index]}_{name}.npy"
        try:
            return np.load(path, allow_pickle=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {path}: {error}") from error

    ego_pose, views = load("ego", "lidar_pose").reshape(4, 4).astype(float), []
    for agent, name in AGENTS.items():
        to_ego = load(agent, "transformation_matrix").reshape(4, 4)
        scores = load(agent, "pred_score").ravel().astype(float)
        found = Detections(
            boxes_from_corners(load(agent, "pred")), scores, np.zeros(len(scores), int)
        )
        maps = None
        if (folder / "co_llm" / agent).is_dir():
            maps = np.concatenate(
                [
                    load(f"co_llm/{agent}", f"{kind}_map")[0]
                    for kind in ("regression", "classification")
                ]
            )
        views.append(
            View(
                name,
                ego_pose @ to_ego,
                detections=found.moved(poses.inverse(to_ego)),
                head_maps=maps,
            )
        )
    boxes = boxes_from_corners(load("", "gt"))
    labels = Labels(boxes, load("", "gt_object_id").ravel().astype(int), np.zeros(len(boxes), int))
    return Frame(START + index * FRAME_PERIOD, views, labels.moved(ego_pose))


def read_clips(folder: Path) -> list[Clip]:
    numbers = sorted((path.name.split("_")[0] for path in folder.glob(MARKER)), key=int)
    lengths = CLIP_LENGTHS.get(len(numbers), (len(numbers),))
    return [
        Clip(
            LEAKED_CLIP if len(lengths) > 1 and start == 0 else f"from_{numbers[start]}",
            LazyFrames(stop - start, partial(_read_frame, folder, numbers[start:stop])),
        )
        for start, stop in pairwise(accumulate(lengths, initial=0))
    ]
