"""What the LLM node hears and says over the air: features and beacons in, coalitions out."""

import time
from collections import deque
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from rclpy.serialization import serialize_message

from v2v_llm_ros import limits
from v2v_llm_ros.coalition.link import Link
from v2v_llm_ros.coalition.selector import PERIOD, Selector
from v2v_llm_ros.datasets.clips import FRAME_PERIOD
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.features.record import Features
from v2v_llm_ros.fusion.store import RejectedError, Store
from v2v_llm_ros.msg import Beacon, Coalition, SceneFeatures
from v2v_llm_ros.nodes import messages, topics
from v2v_llm_ros.nodes.base import WorkingNode, best_effort
from v2v_llm_ros.nodes.plans import PlanChannel
from v2v_llm_ros.settings import LINK_RATE, LlmSettings

INBOX = 8 * limits.MAX_AGENTS
Message: TypeAlias = SceneFeatures | Beacon


class Radio:
    def __init__(self, node: WorkingNode[LlmSettings], store: Store) -> None:
        self.node, self.store, self.selector = node, store, Selector(node.settings)
        self.last_features, self._chosen_at = time.monotonic(), -np.inf
        self._inbox: deque[Message] = deque(maxlen=INBOX)
        self._link = Link[Message](node.settings) if node.settings.emulate_link else None
        self._coalitions = node.create_publisher(Coalition, topics.COALITIONS, limits.MAX_AGENTS)
        for kind, topic in ((SceneFeatures, topics.FEATURES), (Beacon, topics.BEACONS)):
            node.create_subscription(kind, topic, self._receive, best_effort(INBOX // 2))

    def _receive(self, message: Message) -> None:
        self.node.counts["dropped overtaken"] += len(self._inbox) == INBOX
        self._inbox.append(message)
        if isinstance(message, SceneFeatures):
            self.last_features = time.monotonic()
        if isinstance(message, SceneFeatures) or self._link:  # a beacon can wait for the next sweep
            self.node.wake()

    def restart(self) -> None:
        self.selector.clear()
        self._chosen_at = -np.inf
        if self._link:
            self._link.clear()

    def _transmit(self, link: Link[Message], message: Message, now: float) -> None:
        """The receiver is taken to be with the nearest planner that this node serves."""
        where = message if isinstance(message, Beacon) else message.pose.position
        known = self.selector.beacons.get(message.sender)
        distances = [
            np.hypot(where.x - pose[0, 3], where.y - pose[1, 3])
            for name, source in self.store.sources.items()
            if name in self.selector.coalitions and (pose := source.features.pose) is not None
        ]
        power = None if isinstance(message, Beacon) else self.selector.power_of(message.sender)
        size, rate = len(serialize_message(message)), known.rate if known else LINK_RATE
        arrives = link.send(
            message, message.sender, size, min(distances, default=0), power, rate, now
        )
        self.node.counts["lost on the emulated link"] += not arrives

    def _take(self, message: SceneFeatures, now: float) -> Features:
        features = messages.to_features(message, self.node.settings.map_frame)
        known = self.store.sources.get(features.sender)
        self.store.add(features, now)
        gap = known is not None and features.stamp - known.features.stamp > 1.5 * FRAME_PERIOD
        self.node.counts.update(
            {"features": 1, "payload bytes": len(message.payload), "gaps": int(gap)}
        )
        return features

    def absorb(self, now: float) -> list[Features]:
        """Moves what has arrived into the store and the selector. Returns the features taken."""
        arrived, taken = [self._inbox.popleft() for _ in range(len(self._inbox))], []
        if self._link:
            for message in arrived:
                self._transmit(self._link, message, now)
            arrived = self._link.arrived(now)
        for message in arrived:
            try:
                if isinstance(message, Beacon):
                    self.selector.hear(messages.to_beacon(message), now)
                else:
                    taken.append(self._take(message, now))
            except InputError as error:
                reason = error.reason if isinstance(error, RejectedError) else "malformed"
                self.node.problem(reason, str(error))
        return taken

    def patience(self, now: float) -> float:
        """Seconds after which to look again, even if nothing comes."""
        arrival = self._link.next_arrival() if self._link else None
        return PERIOD if arrival is None else min(max(arrival - now, 0.002), PERIOD)

    def choose(self, channels: Mapping[str, PlanChannel], now: float) -> None:
        """Publishes each fresh planner's coalition, when that is due."""
        if now - self._chosen_at < PERIOD - FRAME_PERIOD / 2:
            return
        self._chosen_at, fresh = now, self.store.fresh(now)
        for name in self.selector.coalitions.keys() - fresh:
            self.selector.forget(name)
        for name in channels.keys() & fresh:
            intent = channels[name].intent(self.store)
            chosen = self.selector.choose(self.store, name, intent, now)
            head = messages.header(now, self.node.settings.map_frame)
            self._coalitions.publish(messages.from_membership(head, name, chosen))

    def links(self) -> list[tuple[str, str]]:
        """Each planner with each of its members."""
        return [
            (name, member) for name, c in self.selector.coalitions.items() for member in c.powers
        ]
