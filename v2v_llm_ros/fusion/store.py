"""Keeps each sender's latest features and tracks, and decides which are fresh."""

import numpy as np

from v2v_llm_ros import limits
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.features.record import Features, Role
from v2v_llm_ros.fusion import tracker
from v2v_llm_ros.fusion.motion import Odometer
from v2v_llm_ros.fusion.scene import Scene, Source, build_scene
from v2v_llm_ros.perception import presets

MAX_LEAD = 0.25  # seconds that a sender's clock may run ahead
RESTART_SILENCE = 0.35  # after this long unheard, a name may pass to a new process
FORGET_AFTER = 30.0


class RejectedError(InputError):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason  # a short key to count by


def _measurements(features: Features) -> np.ndarray:
    found, rough = features.detections, np.zeros(len(features.detections), bool)
    if features.scene_map:
        peaks = features.scene_map.peaks
        found, rough = found + peaks, np.concatenate([rough, ~presets.in_range(peaks.boxes)])
    return tracker.measurements(
        found if features.pose is None else found.moved(features.pose), rough
    )


class Store:
    def __init__(self, max_age: float = limits.MAX_AGE, tracking: bool = True) -> None:
        self.max_age, self.tracking = max_age, tracking
        self.sources: dict[str, Source] = {}
        self._odometers: dict[str, Odometer] = {}
        self._scene: tuple[list[str], Scene] | None = None

    def clear(self) -> None:
        self.sources.clear()
        self._odometers.clear()
        self._scene = None

    def _check(self, features: Features, now: float) -> None:
        name, age = features.sender, now - features.stamp
        if not -MAX_LEAD <= age <= self.max_age:
            raise RejectedError(
                "expired" if age > 0 else "clock_ahead",
                f"{name}'s features are stamped {abs(age):.2f} s "
                f"{'before' if age > 0 else 'after'} "
                "this node's clock; check clock synchronisation, or use_sim_time for a bag",
            )
        known = self.sources.get(name)
        if known is None and len(self.sources) >= limits.MAX_AGENTS:
            raise RejectedError(
                "too_many_agents", f"{name} is over the limit of {limits.MAX_AGENTS} agents"
            )
        if (
            known
            and known.features.instance != features.instance
            and features.stamp - known.features.stamp < RESTART_SILENCE
        ):
            raise RejectedError("duplicate_name", f"two senders use the name {name}")
        if known and features.stamp <= known.features.stamp:
            raise RejectedError("out_of_order", f"{name}'s features are older than those held")

    def add(self, features: Features, now: float) -> None:
        """Raises RejectedError, and changes nothing, for features that must not be used."""
        patience = self.max_age if len(self.sources) >= limits.MAX_AGENTS else FORGET_AFTER
        for name in [n for n, s in self.sources.items() if now - s.features.stamp > patience]:
            del self.sources[name], self._odometers[name]
        self._check(features, now)
        found, name = _measurements(features), features.sender
        known = self.sources.get(name)
        if known is None or features.stamp - known.features.stamp > self.max_age:
            known, self._odometers[name] = None, Odometer()
        motion = None
        if features.pose is not None:
            motion = self._odometers[name].add(features.stamp, features.pose)
        if known is None or not self.tracking:
            self.sources[name] = Source(features, tracker.new_tracks(found), motion)
        else:
            tracks = tracker.track(known.tracks, found, features.stamp - known.features.stamp)
            self.sources[name] = Source(features, tracks, motion, known.features)
        self._scene = None

    def is_fresh(self, name: str, now: float) -> bool:
        return -MAX_LEAD <= now - self.sources[name].features.stamp <= self.max_age

    def fresh(self, now: float) -> list[str]:
        """Planners first, so that helpers are lined up with them."""
        names = [name for name in self.sources if self.is_fresh(name, now)]
        return sorted(names, key=lambda name: self.sources[name].features.role != Role.PLANNER)

    def scene(self, now: float, asker: str) -> Scene:
        """The same object for every asker, until the data changes. `asker` must be fresh."""
        names = self.fresh(now)
        if self.sources[asker].features.pose is None:
            names.sort(key=lambda name: name != asker)
        if self._scene is None or self._scene[0] != names:
            self._scene = names, build_scene([self.sources[name] for name in names])
        return self._scene[1]

    def ages(self, scene: Scene, now: float) -> dict[str, float]:
        """Of each sweep that `scene` was made from."""
        return {name: max(now - stamp, 0.0) for name, stamp in self._stamps(scene).items()}

    def _stamps(self, scene: Scene) -> dict[str, float]:
        return {agent.name: agent.source.features.stamp for agent in scene.agents}
