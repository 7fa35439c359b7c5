"""Runs a reasoner over perceived clips, and counts what it gets right."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from random import Random

import numpy as np

from v2v_llm_ros.baselines.methods import Method, merged
from v2v_llm_ros.baselines.store import store_for
from v2v_llm_ros.evaluation import scores
from v2v_llm_ros.evaluation.average_precision import Matches, match
from v2v_llm_ros.evaluation.impairment import impaired
from v2v_llm_ros.evaluation.moments import Moment
from v2v_llm_ros.evaluation.questions import FRAME_STRIDE, Question
from v2v_llm_ros.evaluation.settings import Ablation
from v2v_llm_ros.features.record import Features
from v2v_llm_ros.fusion.motion import Motion
from v2v_llm_ros.fusion.scene import Source
from v2v_llm_ros.fusion.store import Store
from v2v_llm_ros.fusion.viewpoint import Viewpoint
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import VEHICLE, Detections
from v2v_llm_ros.perception.presets import BOX_SCORE
from v2v_llm_ros.planning.paths import TIMES, WAYPOINTS
from v2v_llm_ros.reasoning.central import Central, Reasoner
from v2v_llm_ros.reasoning.queries import question_text
from v2v_llm_ros.reasoning.regions import OWN_RADIUS

WARM_UP = 2  # frames at a clip's start whose plans are not scored: no speed is known yet


@dataclass(frozen=True)
class Exam:
    """One clip, with its questions for each frame."""

    moments: list[Moment]
    questions: list[list[Question]]


@dataclass
class Tally:
    """One method on one clip."""

    hits: np.ndarray = field(default_factory=lambda: np.zeros((4, 3)))  # of Q1 to Q4
    plans: np.ndarray = field(
        default_factory=lambda: np.zeros(7)
    )  # L2 and collisions at 1, 2, 3 s; count
    matches: list[Matches] = field(default_factory=list)
    words: np.ndarray = field(default_factory=lambda: np.zeros(2))  # bytes of text; exchanges


def _collisions(exam: Exam, question: Question, plan: np.ndarray, as_published: bool) -> np.ndarray:
    """Whether the plan has hit anything by 1, 2 and 3 s."""
    now, hit = exam.moments[question.frame].features[question.asker].pose, []
    assert now is not None
    steps = np.diff(plan, axis=0, prepend=0)
    yaws = np.where(np.hypot(*steps.T) > 0.2, np.arctan2(steps[:, 1], steps[:, 0]), 0)
    for index in range(WAYPOINTS):
        later = exam.moments[question.frame + FRAME_STRIDE * (index + 1)]
        frame = later.features[0].pose if as_published else now
        assert frame is not None
        planned, driven = poses.move_points(
            poses.inverse(frame) @ now, np.array([plan[index], question.truth[index]])
        )[:, :2]
        boxes = later.labels.moved(poses.inverse(frame)).boxes
        others = boxes[np.hypot(*(boxes[:, :2] - driven).T) > OWN_RADIUS]
        hit.append(
            (scores.collides_as_published if as_published else scores.collides)(
                planned, yaws[index], others
            )
        )
    return np.maximum.accumulate(hit)[1::2]


def count_answer(
    tally: Tally, exam: Exam, question: Question, places: np.ndarray, as_published: bool = False
) -> None:
    if question.number < 5:
        tally.hits[question.number - 1] += scores.hits(places, question.truth)
    elif question.frame >= WARM_UP:
        plan = np.concatenate([places, np.zeros((WAYPOINTS, 2))])[
            :WAYPOINTS
        ]  # a missing waypoint is the origin
        tally.plans += [
            *scores.l2_errors(plan, question.truth),
            *_collisions(exam, question, plan, as_published),
            1,
        ]


def _vehicle_matches(view: Viewpoint, moment: Moment) -> Matches:
    objects, labels = view.objects, moment.labels_for(0)
    found = Detections(objects.boxes, objects.real, objects.classes)[
        ~view.is_asker & (objects.classes == VEHICLE)
    ]
    truth = labels.boxes[labels.classes == VEHICLE]
    return match(found, truth, 0.5, np.hypot(*truth.T[:2]) < OWN_RADIUS)


class _WithReferences:
    """Questions name the asker's own detections, so those that fusion drops stay, unbelieved."""

    def __init__(self, method: Method, vehicles_only: bool) -> None:
        self.needs_points, self.payload_bytes = method.needs_points, method.payload_bytes
        self.reach, self._method, self._vehicles_only = method.reach, method, vehicles_only

    def __call__(self, own: Features, partners: Sequence[Features]) -> Features:
        fused = self._method(own, partners)
        faint = replace(own.detections, scores=np.full(len(own.detections), BOX_SCORE))
        found = merged(fused.detections, faint)
        return replace(
            fused, detections=found[found.classes == VEHICLE] if self._vehicles_only else found
        )


def _frames(
    exam: Exam, ablation: Ablation, method: Method | None
) -> Iterator[tuple[Moment, list[Question], dict[str, Store]]]:
    """Each moment, with its questions and what each asker's are answered from."""
    if method and method.needs_points:
        method = _WithReferences(method, exam.moments[0].vehicles_only)
    new_store = partial(store_for, method, tracking=ablation.tracking)
    shared = new_store()
    stores: dict[str, Store] = defaultdict(lambda: shared if ablation.helpers else new_store())
    askers = {q.asker for frame in exam.questions for q in _asked(frame, ablation)}
    speeds = [
        np.hypot(*q.truth[-1]) / TIMES[-1]
        for frame in exam.questions
        for q in frame
        if q.number == 5
    ]
    for moment, questions, arrived in zip(
        exam.moments, exam.questions, impaired(exam.moments, ablation, Random(0)), strict=True
    ):
        for features in arrived:
            store = stores[features.sender]
            store.add(features, moment.stamp)
            if not ablation.own_motion and speeds:
                cruising = Motion(float(np.mean(speeds)), 0, 0, 0, 0)
                store.sources[features.sender] = replace(
                    store.sources[features.sender], motion=cruising
                )
        if method:  # fused reports are tracked through the frames with no question too
            for name in (each.sender for k, each in enumerate(moment.features) if k in askers):
                stores[name].scene(moment.stamp, name)
        yield moment, _asked(questions, ablation), stores


def _asked(questions: list[Question], ablation: Ablation) -> list[Question]:
    """Delay, noise and loss fall on the others' features, so then only the ego asks."""
    return [
        q
        for q in questions
        if q.asker == 0 or not (ablation.delay or ablation.pose_noise or ablation.link)
    ]


def sit(
    reasoner: Reasoner,
    exam: Exam,
    ablation: Ablation,
    as_published: bool = False,
    method: Method | None = None,
) -> Tally:
    tally = Tally()
    for moment, questions, stores in _frames(exam, ablation, method):
        batches: dict[Store, list[Question]] = defaultdict(list)
        names = [features.sender for features in moment.features]
        for question in questions:
            batches[stores[names[question.asker]]].append(question)
        for store, batch in batches.items():
            answers = Central(reasoner, store=store).answer(
                [(names[q.asker], q.query) for q in batch], moment.stamp
            )
            for question, answer in zip(batch, answers, strict=True):
                count_answer(tally, exam, question, answer.points, as_published)
                tally.words += len(question_text(question.query)) + len(answer.text), 1
            if store is stores[names[0]]:
                scene = store.scene(moment.stamp, names[0])
                tally.matches.append(
                    _vehicle_matches(reasoner.viewpoint(scene, scene.index(names[0])), moment)
                )
    return tally


def sit_blind(
    plan: Callable[[Source], np.ndarray],
    exam: Exam,
    ablation: Ablation,
    as_published: bool = False,
    method: Method | None = None,
) -> Tally:
    """A planner that knows only its own report and motion."""
    tally = Tally()
    for moment, questions, stores in _frames(exam, ablation, method):
        for question in questions:
            if question.number == 5:
                name = moment.features[question.asker].sender
                source = stores[name].sources[name]
                if method:
                    source = stores[name].scene(moment.stamp, name).agents[0].source
                if source.motion:
                    count_answer(tally, exam, question, plan(source), as_published)
    return tally


def always_yes(exam: Exam) -> Tally:
    """Q1 answered with the queried point."""
    tally = Tally()
    for question in (q for frame in exam.questions for q in frame if q.number == 1):
        assert question.query.point is not None
        count_answer(tally, exam, question, question.query.point[None])
    return tally


def thinned(exam: Exam, stride: int) -> Exam:
    """Every frame is still tracked, but only one in `stride` is asked about."""
    asked = [frame * (k % max(stride, 1) == 0) for k, frame in enumerate(exam.questions)]
    return replace(exam, questions=asked)
