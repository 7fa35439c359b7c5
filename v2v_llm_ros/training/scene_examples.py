"""Training examples for the adapter: a scene's tokens, which objects are real, and which match."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np

from v2v_llm_ros.evaluation import moments as perceived
from v2v_llm_ros.evaluation.impairment import impaired
from v2v_llm_ros.evaluation.moments import Moment
from v2v_llm_ros.evaluation.questions import Question, notable_objects, questions_at
from v2v_llm_ros.evaluation.settings import Ablation
from v2v_llm_ros.fusion.scene import Scene
from v2v_llm_ros.fusion.store import Store
from v2v_llm_ros.fusion.viewpoint import Viewpoint
from v2v_llm_ros.geometry.boxes import depth_inside
from v2v_llm_ros.perception.detector import Detector
from v2v_llm_ros.reasoning.queries import Kind, Query
from v2v_llm_ros.reasoning.regions import Corridor, search_for
from v2v_llm_ros.reasoning.tokens import Tokens, tokenise
from v2v_llm_ros.simulation.emulator import ErrorRates
from v2v_llm_ros.simulation.recording import record
from v2v_llm_ros.simulation.scenarios import random_world

CLIP_SECONDS, STRIDE = 3.0, 4
QUESTIONS = 30  # a scene
ON_IT = 0.45  # metres outside a true box at which a candidate's centre is still on it


class Example(NamedTuple):
    tokens: Tokens
    real: np.ndarray  # (N,)
    pairs: (
        np.ndarray
    )  # (P, 5): a real object, a region's shape, two margins, and whether it is inside
    emulated: bool = False  # its errors were drawn, not made by a detector


def simulated_clip(seed: int, detector: Detector | None) -> list[Moment]:
    """Seen by `detector` or, without one, by a detector with random error rates."""
    rng = Random(seed)
    world = random_world(
        seed, CLIP_SECONDS, rng.choice((1, 2, 2, 2, 2, 2, 3, 4)), rng.random() < 0.15
    )
    if detector:
        return perceived.perceive((frame for frame, _ in record(world, CLIP_SECONDS)), detector)
    rates = ErrorRates(
        rng.gauss(0, 0.12), rng.uniform(0.7, 2.0), rng.uniform(0.7, 1.4), rng.uniform(0, 0.5)
    )
    return perceived.emulate(world, CLIP_SECONDS, rates)


def roughened(moments: list[Moment], rng: Random) -> list[Moment]:
    """Sometimes late, misplaced, or with no scene map or pose."""
    mapped = moments[0].features[0].scene_map is not None
    ablation = Ablation(
        scene_maps=rng.random() < 0.85,
        delay=rng.choice((0, 0, 0, rng.uniform(0, 1))),
        pose_noise=rng.choice((0, 0, 0.1, rng.uniform(0, 0.7))) * mapped,
    )
    moments = [
        replace(m, features=sent)
        for m, sent in zip(moments, impaired(moments, ablation, rng), strict=True)
    ]
    if not mapped and not ablation.delay and rng.random() < 0.6:
        return [perceived.without_poses(moment) for moment in moments]
    return moments


def scenes(moments: list[Moment], rng: Random) -> Iterator[tuple[Moment, Scene, list[Question]]]:
    """Every few frames: the fused scene, and the ego's questions other than Q5."""
    store, first = Store(), rng.randrange(STRIDE)
    for frame, moment in enumerate(moments):
        for features in moment.features:
            store.add(features, moment.stamp)
        if frame % STRIDE == first:
            asked = [q for q in questions_at(moments, frame, rng) if q.asker == 0 and q.number < 5]
            if not any(question.number == 4 for question in asked):
                ahead = np.arange(1, 7)[:, None] * np.array([rng.uniform(0, 8), rng.gauss(0, 0.5)])
                asked.append(notable_question(moment, frame, ahead))
            yield moment, store.scene(moment.stamp, moment.features[0].sender), asked


def notable_question(moment: Moment, frame: int, path: np.ndarray) -> Question:
    truth = notable_objects(moment.labels_for(0).boxes, Corridor.along(path).positions)
    return Question(4, frame, 0, Query(Kind.NOTABLE, path=path), truth)


def _example(moment: Moment, scene: Scene, asked: list[Question], rng: Random) -> Example:
    view = Viewpoint(scene, scene.index(moment.features[0].sender), np.zeros(len(scene.boxes)))
    truth = moment.labels.boxes if not scene.posed else moment.labels.moved(view.from_scene).boxes
    depths = np.column_stack(
        [depth_inside(view.objects.boxes, truth), np.full(len(scene.boxes), -ON_IT)]
    )
    owner = depths.argmax(axis=1)
    real = owner < len(truth)
    spots = [q.query for q in asked if q.number == 1]
    spots = rng.sample(spots, min(len(spots), QUESTIONS // 2))
    # Users ask about any point, not only about centres.
    spots += [
        Query(Kind.AT, q.point + [rng.gauss(0, 1.5), rng.gauss(0, 1)])
        for q in spots[::3]
        if q.point is not None
    ]
    pairs = [np.empty((0, 5))]
    for query in spots + [q.query for q in asked if q.number > 1][-QUESTIONS // 2 :]:
        if search := search_for(view, query):
            usable = real[search.candidates] & (search.margins.min(axis=1) < 3)
            objects = search.candidates[usable]
            inside = search.region.margins(truth[owner[objects]]).min(axis=1) >= 0
            pairs.append(
                np.column_stack(
                    [
                        objects,
                        np.full(len(objects), search.region.shape),
                        search.margins[usable],
                        inside,
                    ]
                )
            )
    return Example(tokenise(scene), real, np.concatenate(pairs).astype(np.float32))


def examples(moments: list[Moment], rng: Random) -> list[Example]:
    return [_example(*found, rng) for found in scenes(moments, rng) if len(found[1].boxes)]
