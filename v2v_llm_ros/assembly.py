"""Builds the central pipeline that the settings describe."""

import logging

import numpy as np

from v2v_llm_ros import devices
from v2v_llm_ros.baselines.methods import Method, load_method
from v2v_llm_ros.baselines.store import store_for
from v2v_llm_ros.features.record import Features
from v2v_llm_ros.fusion.scene import OWN_BOX
from v2v_llm_ros.geometry.boxes import Detections
from v2v_llm_ros.paper.model import load_paper_model
from v2v_llm_ros.paper.reasoner import PaperReasoner
from v2v_llm_ros.planning.pilot import Pilot
from v2v_llm_ros.reasoning.adapter import load_adapter
from v2v_llm_ros.reasoning.central import Central, Reasoner
from v2v_llm_ros.reasoning.grounded import GroundedReasoner, plain_geometry
from v2v_llm_ros.reasoning.model_judge import ModelJudge
from v2v_llm_ros.reasoning.planner import load_planner
from v2v_llm_ros.reasoning.queries import Kind, Query, question_text
from v2v_llm_ros.reasoning.reader import QuestionParser, load_reader
from v2v_llm_ros.settings import AnswererSettings, ModelSettings

log = logging.getLogger(__name__)


def load_reasoner(settings: AnswererSettings) -> Reasoner:
    device = devices.choose(settings.device)
    log.info("%s answerer on %s", settings.answerer, devices.describe(device))
    if settings.answerer == "geometry":
        return plain_geometry(settings.safety_check)
    if settings.answerer == "paper":
        return PaperReasoner(
            load_paper_model(settings.paper_weights, settings.base_model),
            device,
            settings.safety_check,
        )
    judge = ModelJudge(load_adapter(settings.adapter_weights, settings.base_model), device)
    return GroundedReasoner(
        judge, Pilot(load_planner(settings.planner_weights).propose, settings.safety_check)
    )


def load_fusion(settings: ModelSettings) -> Method | None:
    return load_method(settings.fusion, settings.fusion_weights, devices.choose(settings.device))


def load_central(settings: ModelSettings) -> Central:
    devices.use_threads(settings.threads)
    reasoner = load_reasoner(settings)
    # The paper's answerer may rest on another model than the reader does.
    base_model = None if settings.answerer == "paper" else settings.base_model
    parser = QuestionParser(
        load_reader(settings.reader_weights, base_model), devices.choose(settings.device)
    )
    return Central(reasoner, parser, store_for(load_fusion(settings), settings.max_age))


def warm_up(central: Central) -> None:
    """A new size of scene, or a new wording, is slow the first time; better now than live."""
    usual = [Query(kind, np.ones(2)) for kind in (Kind.AT, Kind.BEHIND)]
    usual += [Query(Kind.NOTABLE), Query(Kind.NOTABLE, path=np.ones((6, 2))), Query(Kind.PLAN)]
    for step, count in enumerate(range(4, 164, 8)):
        rows = np.tile([*OWN_BOX, 0.5, 0], (count, 1))
        rows[:, 0] = 10 + 6 * np.arange(count)
        found, points = Detections.from_rows(rows), rows[:, :4].astype(np.float32)
        central.store.add(Features("ego", step / 10, np.eye(4), found, points=points), step / 10)
        central.answer([("ego", question_text(usual[step % len(usual)]))], step / 10)
    central.store.clear()
