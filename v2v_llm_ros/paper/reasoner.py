"""Answers with the paper's model. Each asker is put in the ego's place."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from v2v_llm_ros import devices
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.features.record import Features
from v2v_llm_ros.fusion.scene import Scene
from v2v_llm_ros.fusion.viewpoint import Viewpoint
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.paper import wording
from v2v_llm_ros.paper.decoding import Decoder
from v2v_llm_ros.paper.model import QUESTION, PaperModel
from v2v_llm_ros.paper.tokens import tokenise
from v2v_llm_ros.planning.paths import WAYPOINTS
from v2v_llm_ros.planning.pilot import Pilot
from v2v_llm_ros.reasoning import language_model, sentences
from v2v_llm_ros.reasoning.grounded import plain_geometry
from v2v_llm_ros.reasoning.queries import DIRECTIONS, Answer, Kind, Query, Status

MAX_VEHICLES = 3  # with an earlier frame, more would not fit the model's 2,048 tokens
SAME_FRAME = np.eye(4)


def prompt_ids(model: PaperModel, query: Query) -> list[int]:
    return model.ids(QUESTION.format(wording.their_question(query, 0, SAME_FRAME)))


def _in_benchmark(query: Query) -> bool:
    """The model was only ever asked Q1 to Q5, in their own form."""
    if query.kind == Kind.PLAN:
        return query.point is None and query.path is None and query.command is None
    if query.kind == Kind.NOTABLE:
        return query.path is not None and len(query.path) <= 2 * WAYPOINTS
    return query.kind != Kind.TOWARDS and (query.point is not None or query.direction in DIRECTIONS)


def nearest_first(agents: Sequence[Features], asker: int) -> list[int]:
    away = [np.linalg.norm(poses.between(each.pose, agents[asker].pose)[:2, 3]) for each in agents]
    return sorted(range(len(agents)), key=lambda k: (k != asker, away[k]))[:MAX_VEHICLES]


class PaperReasoner:
    """Geometry serves only the display and the safety check."""

    def __init__(self, model: PaperModel, device: torch.device, check: bool) -> None:
        """Takes over `model`."""
        language_model.merge_lora(model)
        self.model, self.check = model.eval().requires_grad_(False), check
        for parameter in model.to(
            device
        ).parameters():  # not the buffers: rotary angles need float32
            parameter.data = parameter.data.to(
                torch.float16 if device.type == "cuda" else devices.fast_dtype(device)
            )
        self.decode = Decoder(model)
        self._geometry = plain_geometry()

    def viewpoint(self, scene: Scene, asker: int) -> Viewpoint:
        return self._geometry.viewpoint(scene, asker)

    def _texts(self, scene: Scene, asker: int, queries: list[Query]) -> list[str]:
        sources = [
            scene.agents[k].source
            for k in nearest_first([a.source.features for a in scene.agents], asker)
        ]
        frames = [[s.features for s in sources], [s.previous or s.features for s in sources]]
        prefix = self.model.prefix(
            torch.from_numpy(tokenise(frames[: 1 + self.model.config.earlier_frames]))
        )
        replies = self.decode(prefix, [prompt_ids(self.model, query) for query in queries])
        return [
            self.model.tokenizer.decode(reply, skip_special_tokens=True).strip()
            for reply in replies
        ]

    def _read(self, view: Viewpoint, query: Query, text: str) -> Answer:
        places = wording.answer_places(text, query.kind, SAME_FRAME)
        if query.kind == Kind.PLAN:
            # As in the authors' parser, a waypoint that is missing becomes the origin.
            waypoints = np.concatenate([places, np.zeros((WAYPOINTS, 2))])[:WAYPOINTS]
            plan = Pilot(lambda _: [waypoints], self.check).plan([(view, query.intent)], {})[0]
            return Answer(
                Status.OK,
                text if plan.waypoints is waypoints else sentences.planned(view, plan),
                plan.waypoints,
                safety=plan.safety,
            )
        if not len(places) and wording.DENIAL not in text:
            return Answer(
                Status.INVALID, f"The model's reply names no place and is no denial: {text[:200]!r}"
            )
        return Answer(Status.OK, text, places)

    def answer(self, scene: Scene, requests: Sequence[tuple[int, Query]]) -> list[Answer]:
        answers = [
            Answer(
                Status.DECLINED, "The paper's model answers only Q1 to Q5 in their benchmark form."
            )
            for _ in requests
        ]
        slots = defaultdict(list)
        for slot, (asker, query) in enumerate(requests):
            if _in_benchmark(query):
                slots[asker].append(slot)
        for asker, mine in slots.items():
            queries = [requests[slot][1] for slot in mine]
            try:
                texts = self._texts(scene, asker, queries)
                replies = [
                    self._read(self.viewpoint(scene, asker), *pair)
                    for pair in zip(queries, texts, strict=True)
                ]
            except InputError as error:
                replies = [Answer(Status.INVALID, f"I cannot answer: {error}.") for _ in mine]
            for slot, reply in zip(mine, replies, strict=True):
                answers[slot] = reply
        return answers
