"""Questions and answers as the authors write them.

They call +y "right", and use the ego's frame for Q4. Only those words and that frame are converted.
"""

import re
from dataclasses import replace

import numpy as np

from v2v_llm_ros.geometry import poses
from v2v_llm_ros.reasoning.queries import Kind, Query, format_path, format_point, question_text

DENIAL = "There is no"
_PAIR = re.compile(r"[\[(]\s*([-+]?\d*\.?\d+)\s*,\s*([-+]?\d*\.?\d+)\s*[\])]")


def pairs_in(text: str) -> np.ndarray:
    """(N, 2): every `[x, y]` or `(x,y)`."""
    return np.array(_PAIR.findall(text), float).reshape(-1, 2)


def mirrored(direction: str) -> str:
    return " ".join(
        {"left": "right", "right": "left"}.get(word, word) for word in direction.split()
    )


def moved(pose: np.ndarray, places: np.ndarray) -> np.ndarray:
    return poses.move_points(pose, places)[:, :2]


def their_question(query: Query, asker: int, frame_change: np.ndarray) -> str:
    if query.direction:
        query = replace(query, direction=mirrored(query.direction))
    if query.kind == Kind.NOTABLE and query.path is not None:
        query = replace(query, path=moved(frame_change, query.path))
    introduction = f"I am CAV_{asker or 'EGO'}. " if query.kind in (Kind.NOTABLE, Kind.PLAN) else ""
    return introduction + question_text(query)


def their_answer(kind: Kind, truth: np.ndarray, frame_change: np.ndarray) -> str:
    if kind == Kind.PLAN:
        return f"The suggested future trajectory is {format_path(truth)}."
    if not len(truth):
        return f"{DENIAL} object there."
    return (
        f"Yes, there is a car at {' and at '.join(map(format_point, moved(frame_change, truth)))}."
    )


def answer_places(text: str, kind: Kind, frame_change: np.ndarray) -> np.ndarray:
    """The places in one of their answers, in the asker's frame."""
    places = pairs_in(text)
    if kind == Kind.PLAN:
        return places
    places = places[:0] if DENIAL in text else places[:3] if kind == Kind.NOTABLE else places[-1:]
    return moved(poses.inverse(frame_change), places)
