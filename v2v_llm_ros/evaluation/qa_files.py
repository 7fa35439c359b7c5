"""Reads and writes the V2V-LLM authors' QA files."""

import json
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.evaluation.moments import Moment
from v2v_llm_ros.evaluation.questions import BEYOND, Question, detections_for_ego
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import depth_inside
from v2v_llm_ros.paper.wording import (
    answer_places,
    mirrored,
    moved,
    pairs_in,
    their_answer,
    their_question,
)
from v2v_llm_ros.reasoning.queries import Kind, Query, format_path, format_point

SUFFIXES = {1: "v2s", 2: "v4bs", 3: "v5bs", 4: "v6sm3doublenew", 5: "v7sm100w6double"}
REGIONS = ("front", "front left", "front right", "back", "back left", "back right")  # their words
FORMAT_VERSION = 1
_WITNESSES = ("both CAVs", "CAV_EGO", "CAV_1", "neither CAV")


def _witness_codes(question: Question, moment: Moment, frame_change: np.ndarray) -> list[int]:
    """0 both, 1 the ego, 2 another, 3 neither; plus 4 for a denial, probed where the object would
    be.
    """
    places, query = question.truth, question.query
    if not len(places):
        probe = query.path[1] if query.path is not None else query.point
        if question.reference is not None:
            probe = question.reference * (1 + BEYOND / np.hypot(*question.reference))
        places = np.reshape(probe, (1, 2))  # type: ignore[arg-type]
    places = moved(frame_change, places)
    sees = np.array(
        [
            (depth_inside(places, detections_for_ego(moment, k).boxes) >= 0).any(axis=1)
            for k in range(len(moment.features))
        ]
    )
    return (2 * ~sees[0] + ~sees[1:].any(axis=0) + 4 * (len(question.truth) == 0)).tolist()


def _record(question: Question, moment: Moment) -> dict[str, Any]:
    ego, asker, query = moment.features[0], moment.features[question.asker], question.query
    frame_change = poses.between(asker.pose, ego.pose)
    answer, codes = their_answer(query.kind, question.truth, frame_change), []
    if question.number < 5:
        codes = _witness_codes(question, moment, frame_change)
        answer += f" Detected by {_WITNESSES[codes[0] % 4]}."
    record: dict[str, Any] = {
        "conversations": [
            {"from": "human", "value": their_question(query, question.asker, frame_change)},
            {"from": "gpt", "value": answer},
        ],
        "qa_sub_type": codes[0] if question.number == 1 else codes,
    }
    if question.reference is not None:
        record["behind_distance"] = (
            (np.hypot(*question.truth.T) - np.hypot(*question.reference)).round(1).tolist()
        )
        if query.direction:
            record |= {
                "region_idx": REGIONS.index(mirrored(query.direction)),
                "sample_box_center_str": format_point(question.reference),
            }
    if question.number > 3:
        future = question.truth if query.path is None else query.path
        placed = {
            f"cav_{k or 'ego'}_lidar_pose": f.pose
            for k, f in enumerate(moment.features)
            if k in (0, 1, question.asker)
        }
        record |= {key: pose.ravel().tolist() for key, pose in placed.items() if pose is not None}
        record |= {
            "asker_cav_id": str(question.asker or "ego"),
            "future_trajectory_str_in_ego": format_path(moved(frame_change, future)),
            "future_trajectory_str_in_self": format_path(future),
        }
    return record


def write_questions(
    folder: Path, clips: Sequence[tuple[list[Moment], list[list[Question]]]]
) -> None:
    """One file for each kind of question."""
    records: dict[int, list[dict[str, Any]]] = {number: [] for number in SUFFIXES}
    starts = accumulate((len(moments) for moments, _ in clips), initial=0)
    for clip, ((moments, frames), start) in enumerate(zip(clips, starts, strict=False)):
        for question in (question for frame in frames for question in frame):
            place = {
                "scenario_index": clip,
                "local_timestamp_index": question.frame,
                "global_timestamp_index": start + question.frame,
            }
            kept = records[question.number]
            kept.append(
                {
                    "id": len(kept),
                    **_record(question, moments[question.frame]),
                    **place,
                    "v2v_llm_format": FORMAT_VERSION,
                }
            )
    folder.mkdir(parents=True, exist_ok=True)
    for number, kept in records.items():
        if kept:
            (folder / f"v2v4real_3d_grounding_qa_dataset_{SUFFIXES[number]}.json").write_text(
                json.dumps(kept)
            )


def _question(record: dict[str, Any]) -> Question:
    asked, answered = (turn["value"] for turn in record["conversations"])
    places, asker, frame_change = pairs_in(asked), 0, np.eye(4)
    if "asker_cav_id" in record:
        name = str(record["asker_cav_id"])
        asker = 0 if name == "ego" else int(name)
        frame_change = poses.between(
            *(np.reshape(record[f"cav_{who}_lidar_pose"], (4, 4)) for who in (name, "ego"))
        )
        path = moved(poses.inverse(frame_change), places)
        number, query = (
            (4, Query(Kind.NOTABLE, path=path)) if len(places) > 1 else (5, Query(Kind.PLAN))
        )
    elif "region_idx" in record:
        number, query = 3, Query(Kind.BEHIND, direction=mirrored(REGIONS[record["region_idx"]]))
    else:
        number, query = (
            (2, Query(Kind.BEHIND, places[0]))
            if "behind_distance" in record
            else (1, Query(Kind.AT, places[0]))
        )
    return Question(
        number,
        int(record["local_timestamp_index"]),
        asker,
        query,
        answer_places(answered, query.kind, frame_change),
    )


def read_questions(paths: Sequence[Path], lengths: Sequence[int]) -> list[list[list[Question]]]:
    """For each clip and frame, given the clips' lengths. A path may be a folder of files."""
    questions: list[list[list[Question]]] = [[[] for _ in range(length)] for length in lengths]
    for path in (
        file
        for given in paths
        for file in (sorted(given.glob("*.json")) if given.is_dir() else [given])
    ):
        try:
            for record in json.loads(path.read_bytes()):
                question, clip = _question(record), record["scenario_index"]
                if not (0 <= clip < len(lengths) and 0 <= question.frame < lengths[clip]):
                    raise InputError(
                        f"it asks about frame {question.frame} of clip {clip}, which the "
                        "data does not have"
                    )
                questions[clip][question.frame].append(question)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(f"cannot read the questions in {path}: {error!r}") from error
    return questions
