"""A vehicle's own plans, for when the LLM node is silent: the rollout, with the safety check."""

from collections import deque
from contextlib import suppress

from v2v_llm_ros.features.record import Features
from v2v_llm_ros.fusion.store import RejectedError
from v2v_llm_ros.msg import PlanStatus
from v2v_llm_ros.nodes import topics
from v2v_llm_ros.nodes.base import WorkingNode, best_effort
from v2v_llm_ros.nodes.plans import PlanChannel
from v2v_llm_ros.reasoning.central import Central
from v2v_llm_ros.reasoning.grounded import plain_geometry
from v2v_llm_ros.reasoning.queries import Kind, Query, Status
from v2v_llm_ros.settings import VehicleSettings


class Fallback:
    def __init__(self, node: WorkingNode[VehicleSettings]) -> None:
        self.node, self.name = node, node.settings.name
        self.central = Central(plain_geometry())
        self.channel = PlanChannel(node, self.name, local=True)
        self.active = False
        self._untracked: deque[Features] = deque(maxlen=12)  # tracked only when they are needed
        self._heard: float | None = None
        node.create_subscription(
            PlanStatus, topics.plan_status(self.name), self._hear, best_effort(5)
        )

    def _hear(self, status: PlanStatus) -> None:
        if not status.local and status.result.status != Status.STALE:
            self._heard = self.node.now()

    def restart(self) -> None:
        self.central.store.clear()
        self._untracked.clear()
        self._heard = None

    def add(self, features: Features) -> None:
        self._untracked.append(features)
        if self._heard is None:
            self._heard = self.node.now()

    def step(self) -> float | None:
        """Plans if that is due. Returns the seconds until it next could be."""
        if self._heard is None:
            return None
        now = self.node.now()
        patience = self._heard + self.node.settings.fallback_after - now
        if self.active != (patience <= 0):
            self.active = patience <= 0
            self.node.log.info(
                "no plan from the LLM node: planning locally"
                if self.active
                else "the LLM node is planning again"
            )
        if not (self.active and self._untracked):
            return max(patience, 0.01) if self._untracked else None
        store = self.central.store
        while self._untracked:
            features = self._untracked.popleft()
            with suppress(RejectedError):
                store.add(features, features.stamp)
        query = (
            self.channel.query(store, now) if store.is_fresh(self.name, now) else Query(Kind.PLAN)
        )
        self.channel.publish(store, now, self.central.answer([(self.name, query)], now)[0])
        return None
