"""Gathers the clips that an evaluation runs on, with their questions."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from v2v_llm_ros.baselines.methods import Method
from v2v_llm_ros.datasets import catalogue
from v2v_llm_ros.datasets.released_features import LEAKED_CLIP
from v2v_llm_ros.evaluation import qa_files
from v2v_llm_ros.evaluation.benchmark import Exam
from v2v_llm_ros.evaluation.moments import Moment, perceive, perceive_clip
from v2v_llm_ros.evaluation.questions import make_questions
from v2v_llm_ros.evaluation.settings import DataSettings
from v2v_llm_ros.features import codec
from v2v_llm_ros.perception.detector import load_detector
from v2v_llm_ros.simulation.recording import record
from v2v_llm_ros.simulation.scenarios import random_world

log = logging.getLogger(__name__)


def _recorded(path: Path) -> list[catalogue.Clip]:
    if path.resolve().name == "train":
        return catalogue.without_test_clips(path)
    clips = catalogue.find_clips(path)
    if any(clip.name.endswith(LEAKED_CLIP) for clip in clips):
        log.info(
            "kept %s, as the paper does, though V2V4Real's training split has it too", LEAKED_CLIP
        )
    return clips


def stream_moments(data: DataSettings, message: str = "compact") -> Iterator[list[Moment]]:
    detector = partial(load_detector, data.detector_weights)
    if data.data:
        clips = [clip for path in data.data for clip in _recorded(path)]
        for clip in tqdm(clips, "reading", disable=None):
            yield perceive_clip(clip, detector, message, data.label_errors)
        return
    for seed in tqdm(data.seeds, "simulating", disable=None):
        world = random_world(seed, data.seconds, data.vehicles)
        yield perceive((frame for frame, _ in record(world, data.seconds)), detector(), message)


def load_exams(
    data: DataSettings,
    qa: tuple[Path, ...] = (),
    as_published: bool = False,
    message: str = "compact",
) -> list[Exam]:
    clips = list(stream_moments(data, message))
    questions = (
        qa_files.read_questions(qa, list(map(len, clips)))
        if qa
        else [make_questions(clip, as_published) for clip in clips]
    )
    return [Exam(*pair) for pair in zip(clips, questions, strict=True)]


def bytes_sent(
    moments: list[Moment], preset: str = "compact", method: Method | None = None
) -> np.ndarray:
    """The clip's total, and its count of messages."""
    payloads = [
        method.payload_bytes(features) if method else len(codec.encode(features, preset)[1])
        for moment in moments
        for features in moment.features
    ]
    return np.array([sum(codec.ENVELOPE + size for size in payloads if size), len(payloads)])
