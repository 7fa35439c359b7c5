"""The JSON Lines that `v2v-llm answer` reads: any detector's boxes and questions, a step a line."""

import json
from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from v2v_llm_ros import limits
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.features.record import Features
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import Detections
from v2v_llm_ros.settings import Strict, validated

_Box = Annotated[list[float], Field(min_length=8, max_length=9)]


class _Agent(Strict):
    id: str = Field(min_length=1, max_length=limits.MAX_NAME)
    pose: Annotated[list[float], Field(min_length=7, max_length=7)] | None = None
    boxes: list[_Box] = Field(max_length=limits.MAX_BOXES)


class _Question(Strict):
    asker: str
    text: str


class _Line(Strict):
    stamp: float
    agents: list[_Agent] = Field(max_length=limits.MAX_AGENTS)
    questions: list[_Question] = []


class Step(NamedTuple):
    stamp: float
    features: list[Features]
    questions: list[tuple[str, str]]  # who asks, and what


def _with_class(box: list[float]) -> list[float]:
    """A box that names no class is a pedestrian if it is too small to be a car."""
    return [*box, box[3] < 2.5 and box[4] < 1.2][:9]


def _step(line: _Line) -> Step:
    if len({agent.id for agent in line.agents}) < len(line.agents):
        raise InputError("two agents have the same id")
    if len({agent.pose is None for agent in line.agents}) > 1:
        raise InputError("some agents have a pose and some do not; give one for all, or for none")
    features = [
        Features(
            agent.id,
            line.stamp,
            poses.from_quaternion(agent.pose) if agent.pose else None,
            Detections.from_rows(np.array([_with_class(box) for box in agent.boxes])),
        )
        for agent in line.agents
    ]
    return Step(
        line.stamp, features, [(question.asker, question.text) for question in line.questions]
    )


def read_steps(lines: Iterable[bytes], name: str) -> Iterator[Step]:
    for number, text in enumerate(lines, 1):
        try:
            if decoded := text.decode("utf-8-sig").strip():
                yield _step(validated(_Line, json.loads(decoded), "in the step"))
        except (ValueError, RecursionError) as error:
            cause = (
                error
                if isinstance(error, InputError)
                else f"it is not one JSON object in UTF-8 ({error})"
            )
            raise InputError(f"{name}, line {number}: {cause}") from error
