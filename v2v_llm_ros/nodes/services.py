"""The LLM node's services. A request waits in a bounded queue, while the executor carries on."""

import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import QoSProfile
from rclpy.task import Future

from v2v_llm_ros import limits
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.nodes import messages, topics
from v2v_llm_ros.nodes.base import WorkingNode
from v2v_llm_ros.reasoning.queries import Answer, Kind, Query, Status
from v2v_llm_ros.settings import LlmSettings
from v2v_llm_ros.srv import Advise, Ask, Ground, NotableObjects, Plan

BUSY = Answer(Status.BUSY, "Too many requests; ask again shortly.")


@dataclass
class Job:
    asker: str
    question: str | Query | None  # None asks for advice
    response: Any = None  # to fill; None for a click in RViz
    done: Future = field(default_factory=Future)


def _words(text: str) -> str:
    return " ".join(text.lower().replace("_", " ").replace("-", " ").split())


def _ground(request: Any) -> Query:
    kinds = {
        request.AT: Kind.AT,
        request.BEHIND_POINT: Kind.BEHIND,
        request.BEHIND_DIRECTION: Kind.BEHIND,
        request.TOWARDS: Kind.TOWARDS,
    }
    if request.relation not in kinds:
        raise InputError(f"{request.relation} is not a relation")
    if request.relation in (request.AT, request.BEHIND_POINT):
        return Query(kinds[request.relation], np.array([request.point.x, request.point.y]))
    return Query(kinds[request.relation], direction=_words(request.direction))


def _notable(request: Any) -> Query:
    return Query(Kind.NOTABLE, path=messages.places(request.path) if request.path else None)


def _plan(request: Any) -> Query:
    route = messages.places(request.route)
    goal, path = (route[0], None) if len(route) == 1 else (None, route if len(route) else None)
    return Query(
        Kind.PLAN,
        goal,
        path=path,
        command=_words(request.command) or None,
        speed=request.speed or None,
    )


def respond(response: Any, answer: Answer) -> Any:
    messages.fill_answer(getattr(response, "result", response), answer)
    return response


class Services:
    def __init__(self, node: WorkingNode[LlmSettings]) -> None:
        self.node = node
        self.waiting: deque[Job] = deque()
        self._finished: deque[Job] = deque()
        self._second, self._asked = 0, Counter[str]()
        self._bell = node.create_guard_condition(self._release)
        self._group = ReentrantCallbackGroup()
        self.offer(Ask, "ask", lambda request: request.question)
        self.offer(Ground, "ground", _ground)
        self.offer(NotableObjects, "notable_objects", _notable)
        self.offer(Plan, "plan", _plan)
        self.offer(Advise, "advise", lambda _: None)

    def offer(self, kind: Any, name: str, read: Callable[[Any], str | Query | None]) -> None:
        async def serve(request: Any, response: Any) -> Any:
            return await self._serve(read, request, response)

        name = topics.service(name, self.node.settings.serve)
        queue = QoSProfile(depth=2 * limits.MAX_WAITING)
        self.node.create_service(kind, name, serve, qos_profile=queue, callback_group=self._group)

    def _overloaded(self, asker: str) -> bool:
        if int(time.monotonic()) != self._second:
            self._second, self._asked = int(time.monotonic()), Counter()
        self._asked[asker[: limits.MAX_NAME]] += 1
        return (
            self._asked[asker] > limits.MAX_REQUEST_RATE or len(self.waiting) >= limits.MAX_WAITING
        )

    async def _serve(
        self, read: Callable[[Any], str | Query | None], request: Any, response: Any
    ) -> Any:
        asker = request.asker.strip().lstrip("/") or self.node.settings.serve
        self.node.counts["requests"] += 1
        if self._overloaded(asker):
            self.node.problem("busy", "requests are arriving faster than they can be answered")
            return respond(response, BUSY)
        try:
            job = Job(asker, read(request), response)
        except InputError as error:
            return respond(response, Answer(Status.INVALID, f"I cannot answer: {error}."))
        self.submit(job)
        await job.done
        return response

    def submit(self, job: Job) -> None:
        self.waiting.append(job)
        self.node.wake()

    def take(self) -> list[Job]:
        return [self.waiting.popleft() for _ in range(len(self.waiting))]

    def finish(self, jobs: list[Job]) -> None:
        """From the worker. The responses go out on the executor's thread."""
        if jobs:
            self._finished.extend(jobs)
            self._bell.trigger()

    def _release(self) -> None:
        while self._finished:
            self._finished.popleft().done.set_result(None)
        self.node.spinner.wake()
