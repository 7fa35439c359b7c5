"""An agent's side of coalitions: its beacons, and whether it is to send features."""

from rclpy.serialization import serialize_message

from v2v_llm_ros import limits
from v2v_llm_ros.coalition.beacon import beacon_of
from v2v_llm_ros.datasets.clips import FRAME_PERIOD
from v2v_llm_ros.features.record import Features, Role
from v2v_llm_ros.msg import Beacon, Coalition
from v2v_llm_ros.nodes import messages, topics
from v2v_llm_ros.nodes.base import WorkingNode, best_effort
from v2v_llm_ros.settings import VehicleSettings

QUIET = 0.9  # seconds after which a coalition lapses


class Member:
    def __init__(self, node: WorkingNode[VehicleSettings], role: Role) -> None:
        self.node, self.name = node, node.settings.name
        self._heard: dict[str, tuple[float, float | None]] = {}  # by planner: when, and what power
        self._beacons = node.create_publisher(Beacon, topics.BEACONS, 10)
        if role != Role.PLANNER:
            queue = best_effort(2 * limits.MAX_AGENTS)
            node.create_subscription(Coalition, topics.COALITIONS, self._hear, queue)

    def _current(self) -> dict[str, tuple[float, float | None]]:
        now = self.node.now()
        return {name: heard for name, heard in self._heard.items() if 0 <= now - heard[0] <= QUIET}

    def _hear(self, coalition: Coalition) -> None:
        power = dict(zip(coalition.members, coalition.powers, strict=False)).get(self.name)
        self._heard = self._current() | {coalition.planner: (self.node.now(), power)}

    def standing(self) -> tuple[bool, str]:
        """Whether to send features, and why. With no word from a selector, everyone does."""
        powers = [power for _, power in self._current().values()]
        if asked := [power for power in powers if power is not None]:
            return True, f"a member, at {max(asked):.2f} W"
        return (False, "not a member") if powers else (True, "not being chosen among")

    def announce(self, features: Features, feature_bytes: int) -> None:
        beacon = beacon_of(
            features, self.node.settings.link_rate, 8e-6 * feature_bytes / FRAME_PERIOD
        )
        data = serialize_message(messages.from_beacon(beacon))
        self._beacons.publish(data)
        self.node.counts["beacon bytes"] += len(data)
