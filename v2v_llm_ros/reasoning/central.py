"""The central node's whole pipeline. The live graph, the commands and the evaluation all use it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.fusion.scene import Scene
from v2v_llm_ros.fusion.store import Store
from v2v_llm_ros.fusion.viewpoint import Viewpoint
from v2v_llm_ros.reasoning import sentences
from v2v_llm_ros.reasoning.queries import Answer, Query, Status

Request = tuple[str, str | Query]  # who asks, and what
Parser = Callable[[str], Query | None]


class Reasoner(Protocol):
    def answer(self, scene: Scene, requests: Sequence[tuple[int, Query]]) -> list[Answer]:
        """Each request names its asker by index into the scene's agents."""

    def viewpoint(self, scene: Scene, asker: int) -> Viewpoint:
        """What the reasoner believes is there, for display."""


def _stale(asker: str, age: float) -> Answer:
    text = f"Your last data is {age:.1f} s old, so I cannot answer."
    return Answer(Status.STALE, text, data_age={asker: age})


class Central:
    """Add features to `store`, then ask."""

    def __init__(
        self, reasoner: Reasoner, parser: Parser | None = None, store: Store | None = None
    ) -> None:
        self.reasoner, self.parser, self.store = reasoner, parser, store or Store()

    def refusal(self, asker: str, now: float) -> Answer | None:
        """Why nothing that `asker` asks can be answered, if that is so."""
        source = self.store.sources.get(asker)
        if source is None:
            known = ", ".join(self.store.sources) or "none yet"
            return Answer(
                Status.UNKNOWN_VEHICLE,
                f"No data has come from {asker[:40]!r}. Known vehicles: {known}.",
            )
        if not self.store.is_fresh(asker, now):
            age = now - source.features.stamp
            return _stale(asker, age)
        return None

    def _admit(self, request: Request, now: float) -> Query | Answer:
        asker, question = request
        if refusal := self.refusal(asker, now):
            return refusal
        if isinstance(question, str):
            assert self.parser, "this pipeline takes typed queries only"
            try:
                query = self.parser(question)
            except InputError as error:
                return Answer(Status.INVALID, f"I cannot answer: {error}.")
            if query is None:
                return Answer(Status.DECLINED, sentences.DECLINED)
            question = query
        if question.needs_plan and self.store.sources[asker].features.pose is None:
            return Answer(Status.NO_POSE, "Planning needs your pose, and the data has none.")
        return question

    def answer(self, requests: Sequence[Request], now: float) -> list[Answer]:
        """Requests that come together share one encoding of the scene."""
        answers: dict[int, Answer] = {}
        batches: dict[Scene, dict[int, tuple[int, Query]]] = {}
        scenes: dict[str, Scene] = {}
        for slot, request in enumerate(requests):
            admitted, asker = self._admit(request, now), request[0]
            if isinstance(admitted, Answer):
                answers[slot] = admitted
                continue
            scene = scenes[asker] = scenes.get(asker) or self.store.scene(now, asker)
            batches.setdefault(scene, {})[slot] = scene.index(asker), admitted
        for scene, batch in batches.items():
            ages = self.store.ages(scene, now)
            for slot, answer in zip(
                batch, self.reasoner.answer(scene, list(batch.values())), strict=True
            ):
                answers[slot], answer.data_age = answer, ages
        return [answers[slot] for slot in range(len(requests))]

    def aged(self, answer: Answer, asker: str, asked_at: float, now: float) -> Answer:
        """As it stands once the model has finished. A plan or a denial may have gone stale."""
        if answer.status != Status.OK:
            return answer
        finding = answer.safety is None and len(answer.points) > 0
        if not (finding or self.store.is_fresh(asker, now)):
            return _stale(asker, abs(now - self.store.sources[asker].features.stamp))
        taken = max(now - asked_at, 0.0)
        return replace(
            answer, data_age={name: age + taken for name, age in answer.data_age.items()}
        )
