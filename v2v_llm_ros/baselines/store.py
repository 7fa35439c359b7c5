"""A store that gives each asker the scene of its own fused report."""

from dataclasses import replace

from v2v_llm_ros import limits
from v2v_llm_ros.baselines.methods import Method, partners_of
from v2v_llm_ros.features.record import Features
from v2v_llm_ros.fusion.scene import Scene
from v2v_llm_ros.fusion.store import RejectedError, Store
from v2v_llm_ros.perception.detector import NoPointsError


class FusingStore(Store):
    def __init__(
        self, method: Method, max_age: float = limits.MAX_AGE, tracking: bool = True
    ) -> None:
        super().__init__(max_age, tracking)
        self.method = method
        self._fused: dict[str, tuple[Store, dict[str, float]]] = {}  # with the stamps it used

    def clear(self) -> None:
        super().clear()
        self._fused.clear()

    def add(self, features: Features, now: float) -> None:
        if self.method.needs_points and features.points is None:
            raise RejectedError(
                "no_points",
                f"this fusion method needs {features.sender}'s points: use data with clouds or, "
                "on a vehicle, set `message` to cloud",
            )
        super().add(features, now)
        self._fused = {name: kept for name, kept in self._fused.items() if name in self.sources}

    def scene(self, now: float, asker: str) -> Scene:
        """Fuses once for each of the asker's sweeps."""
        source = self.sources[asker]
        store, used = self._fused.get(asker) or (Store(self.max_age, self.tracking), {})
        own = source.features
        if used.get(asker) != own.stamp:
            heard = [self.sources[name].features for name in self.fresh(now)]
            partners = partners_of(own, heard, self.method.reach)
            try:
                store.add(self.method(own, partners), own.stamp)
            except NoPointsError:
                partners = []
                store.add(own, own.stamp)
            store.sources[asker] = replace(store.sources[asker], motion=source.motion)
            self._fused[asker] = store, {each.sender: each.stamp for each in (own, *partners)}
        return store.scene(own.stamp, asker)

    def _stamps(self, scene: Scene) -> dict[str, float]:
        return self._fused[scene.agents[0].name][1]


def store_for(
    method: Method | None, max_age: float = limits.MAX_AGE, tracking: bool = True
) -> Store:
    """With no method, the language model does the fusing."""
    return FusingStore(method, max_age, tracking) if method else Store(max_age, tracking)
