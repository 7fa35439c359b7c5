"""Keeps each planner's coalition up to date, without flapping."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from v2v_llm_ros import limits
from v2v_llm_ros.coalition import coverage, powers
from v2v_llm_ros.coalition.beacon import Beacon, beacon_of
from v2v_llm_ros.coalition.problem import Case, Coalition, conditioned, gram
from v2v_llm_ros.coalition.solvers import solve
from v2v_llm_ros.features.record import Role
from v2v_llm_ros.fusion.motion import Motion
from v2v_llm_ros.fusion.scene import Source
from v2v_llm_ros.fusion.store import MAX_LEAD, RejectedError, Store
from v2v_llm_ros.planning.pilot import Intent, intended_path
from v2v_llm_ros.settings import CoalitionSettings

PERIOD = 0.2  # seconds between choices
DEPARTED = 0.55  # seconds without a beacon
HOLD = 0.7  # seconds that a coalition stays, unless a member departs
MARGIN = 0.25  # of value, that a change must gain
MUTE, BENCHED = 1.5, 5.0  # a member whose features do not come for so long sits out for so long
MEMORY = 0.6  # the share of the last choice's Gram matrix in this one's


@dataclass(frozen=True)
class Membership:
    powers: dict[str, float]  # of each member
    value: float
    since: float


class Selector:
    def __init__(
        self, settings: CoalitionSettings, solver: Callable[[Case], Coalition] = solve
    ) -> None:
        self.settings, self.solver = settings, solver
        self.beacons: dict[str, Beacon] = {}
        self._heard: dict[str, float] = {}  # when each one's last beacon came
        self.coalitions: dict[str, Membership] = {}
        self._kernels: dict[str, tuple[list[str], np.ndarray]] = {}
        self._awaited: dict[str, float] = {}  # since when each member's features have been due

    def clear(self) -> None:
        for held in (self.beacons, self._heard, self.coalitions, self._kernels, self._awaited):
            held.clear()

    def hear(self, beacon: Beacon, now: float) -> None:
        if not -MAX_LEAD <= now - beacon.stamp <= limits.MAX_AGE:
            raise RejectedError(
                "beacon_clock", f"{beacon.sender}'s beacon is late, or its clock is off"
            )
        for name in [name for name, at in self._heard.items() if now - at > limits.MAX_AGE]:
            del self.beacons[name], self._heard[name]
        known = self.beacons.get(beacon.sender)
        if known is None and len(self.beacons) >= limits.MAX_AGENTS:
            raise RejectedError("too_many_agents", f"{beacon.sender} is over the limit of agents")
        if known is None or beacon.stamp > known.stamp:
            self.beacons[beacon.sender] = beacon
            self._heard[beacon.sender] = now

    def _candidates(self, store: Store, now: float) -> list[Beacon]:
        present = [
            beacon
            for name, beacon in sorted(self.beacons.items())
            if beacon.role != Role.PLANNER and now - self._heard[name] <= DEPARTED
        ]
        self._awaited = {
            name: since
            for name, since in self._awaited.items()
            if now - since < MUTE + BENCHED
            and not (name in store.sources and store.sources[name].features.stamp > since)
        }
        heard = [each for each in present if now - self._awaited.get(each.sender, now) < MUTE]
        return heard if len(heard) >= max(self.settings.coalition_size, 1) else present

    def _case(self, planner: Source, intent: Intent, helpers: list[Beacon]) -> Case:
        own, pose = beacon_of(planner.features, 0, 0), planner.features.pose
        assert pose is not None
        path = intended_path(planner.motion or Motion(0, 0, 0, 0, 0), intent)
        settings, names = self.settings, [helper.sender for helper in helpers]
        kernel = conditioned(gram(coverage.embeddings(own, path, pose, helpers)))
        earlier_names, earlier = self._kernels.get(own.sender, ([], kernel))
        if earlier_names == names:
            kernel += MEMORY * (earlier - kernel)
        self._kernels[own.sender] = names, kernel
        distance, rate, payload = np.reshape(
            [(np.hypot(*(each.place - own.place)), each.rate, each.payload) for each in helpers],
            (-1, 3),
        ).T
        return Case(
            kernel,
            settings.path_loss(distance),
            rate,
            payload,
            min(settings.coalition_size or len(helpers), len(helpers)),
            settings.p_max,
            settings.p_total,
            settings.w_diversity,
            settings.w_throughput,
        )

    def choose(self, store: Store, planner: str, intent: Intent, now: float) -> Membership:
        """`store` holds the planner's own view, and shows which members deliver."""
        if not (helpers := self._candidates(store, now)):
            self.coalitions[planner] = Membership({}, 0.0, now)
            return self.coalitions[planner]
        names = [each.sender for each in helpers]
        case = self._case(store.sources[planner], intent, helpers)
        best, since, held = self.solver(case), now, self.coalitions.get(planner)
        alive = {names[index]: index for index in case.alive()}
        if (
            held
            and len(held.powers) == len(best.members) > 0
            and held.powers.keys() <= alive.keys()
        ):
            members = np.array([alive[name] for name in held.powers])
            same = set(members) == set(best.members)
            kept = best if same else case.coalition(members, powers.best(case, members))
            if now - held.since < HOLD or best.value < kept.value + MARGIN:
                best, since = kept, held.since
        chosen = {names[k]: float(power) for k, power in zip(best.members, best.power, strict=True)}
        self._awaited = dict.fromkeys(chosen, now) | self._awaited
        self.coalitions[planner] = Membership(chosen, best.value, since)
        return self.coalitions[planner]

    def forget(self, planner: str) -> None:
        self.coalitions.pop(planner, None)
        self._kernels.pop(planner, None)

    def power_of(self, name: str) -> float | None:
        """The most that any coalition asks of it."""
        return max(
            (c.powers[name] for c in self.coalitions.values() if name in c.powers), default=None
        )
