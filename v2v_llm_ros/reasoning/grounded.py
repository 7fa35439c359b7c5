"""Answers by pointing at objects in the scene, so a location is never invented."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from v2v_llm_ros.fusion.scene import Scene
from v2v_llm_ros.fusion.viewpoint import Viewpoint
from v2v_llm_ros.planning.pilot import Pilot
from v2v_llm_ros.reasoning import sentences
from v2v_llm_ros.reasoning.judges import GeometryJudge, Judge
from v2v_llm_ros.reasoning.queries import Answer, Kind, Query, Status
from v2v_llm_ros.reasoning.regions import MAX_NOTABLE, Search, search_for

SAME_PLACE = 3.0  # metres within which two candidates back the same answer


def _choose(
    query: Query, places: np.ndarray, chance: np.ndarray, threshold: float
) -> tuple[list[int], list[float]]:
    """Which candidates answer, and how surely. They come in rank order."""
    if query.kind == Kind.NOTABLE:
        chosen = np.flatnonzero(chance > threshold)[:MAX_NOTABLE]
        chosen = chosen[np.argsort(np.hypot(*places[chosen].T))]
        return chosen.tolist(), chance[chosen].tolist()
    missing = np.cumprod(np.append(1, 1 - chance))
    if 1 - missing[-1] <= threshold:
        return [], []
    first = chance * missing[:-1]  # the chance of being the nearest real match
    together = np.linalg.norm(places[:, None] - places, axis=-1) < SAME_PLACE
    best = int((together @ first + first / 100).argmax())
    return [best], [float(1 - missing[-1])]


class GroundedReasoner:
    def __init__(self, judge: Judge, pilot: Pilot) -> None:
        self.judge, self.pilot = judge, pilot
        self._scene: Scene | None = None
        self._views: dict[int, Viewpoint] = {}
        self._plans: dict[int, np.ndarray] = {}

    def viewpoint(self, scene: Scene, asker: int) -> Viewpoint:
        """Encodes a scene the first time that it is met."""
        if scene is not self._scene:
            self._states = self.judge.assess(scene)
            self._scene, self._views, self._plans = scene, {}, {}
        if asker not in self._views:
            self._views[asker] = Viewpoint(scene, asker, self._states[:, 0])
        return self._views[asker]

    def answer(self, scene: Scene, requests: Sequence[tuple[int, Query]]) -> list[Answer]:
        views = [self.viewpoint(scene, asker) for asker, _ in requests]
        queries = [query for _, query in requests]
        answers: dict[int, Answer] = {}
        planning = [slot for slot, query in enumerate(queries) if query.needs_plan]
        plans = self.pilot.plan(
            [(views[slot], queries[slot].intent) for slot in planning], self._plans
        )
        for slot, plan in zip(planning, plans, strict=True):
            if queries[slot].kind == Kind.PLAN:
                answers[slot] = Answer(
                    Status.OK,
                    sentences.planned(views[slot], plan),
                    plan.waypoints,
                    safety=plan.safety,
                )
            else:
                queries[slot] = replace(queries[slot], path=plan.waypoints)
        searches = {}
        for slot, (view, query) in enumerate(zip(views, queries, strict=True)):
            if slot not in answers:
                if search := search_for(view, query):
                    searches[slot] = search
                else:
                    answers[slot] = Answer(Status.OK, sentences.no_reference(query))
        for (slot, search), fit in zip(
            searches.items(), self._match(list(searches.values())), strict=True
        ):
            answers[slot] = self._report(views[slot], queries[slot], search, fit)
        return [answers[slot] for slot in range(len(requests))]

    def _match(self, searches: list[Search]) -> list[np.ndarray]:
        if not searches:
            return []
        counts = [len(search.candidates) for search in searches]
        fits = self.judge.match(
            self._states[np.concatenate([search.candidates for search in searches]), 1:],
            np.repeat([search.region.shape for search in searches], counts),
            np.concatenate([search.margins for search in searches]),
        )
        return np.split(fits, np.cumsum(counts)[:-1])

    def _report(self, view: Viewpoint, query: Query, search: Search, fit: np.ndarray) -> Answer:
        places = view.objects.boxes[search.candidates, :2]
        chance = view.objects.real[search.candidates] * fit
        chosen, confidences = _choose(
            query, places, chance, self.judge.thresholds[search.region.shape]
        )
        if chosen:
            objects = search.candidates[chosen].tolist()
            text = sentences.found(view, query, search, objects, confidences)
            return Answer(
                Status.OK, text, places[chosen], [view.seen_by(i) for i in objects], confidences
            )
        sees = view.watchers(search.region.probes())
        clear = bool(sees.any(axis=1).all())
        watchers = [
            agent.name
            for agent, helps in zip(view.scene.agents, sees.sum(axis=0), strict=True)
            if helps and clear
        ]
        return Answer(Status.OK, sentences.denied(view, query, search, watchers), clear=clear)


def plain_geometry(check: bool = True) -> GroundedReasoner:
    """With no model: tracked scores, exact regions and the kinematic rollout."""
    return GroundedReasoner(GeometryJudge(), Pilot(check=check))
