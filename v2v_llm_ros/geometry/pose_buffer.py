"""Recent poses, interpolated at any stamp between them."""

from bisect import bisect_left

import numpy as np

from v2v_llm_ros.geometry import poses

MAX_GAP = 0.55  # seconds between two poses that may be bridged
SAME_INSTANT = 0.002


class PoseBuffer:
    def __init__(self, span: float = 5.0) -> None:
        self._span = span
        self._stamps: list[float] = []
        self._poses: list[np.ndarray] = []

    def add(self, stamp: float, pose: np.ndarray) -> None:
        """A stamp that goes back, as when a bag loops, drops the poses after it."""
        keep = slice(
            bisect_left(self._stamps, stamp - self._span), bisect_left(self._stamps, stamp)
        )
        for items in (self._stamps, self._poses):
            del items[keep.stop :], items[: keep.start]
        self._stamps.append(stamp)
        self._poses.append(pose)

    def at(self, stamp: float) -> np.ndarray | None:
        """None unless there is a pose at, or on each side of, `stamp`."""
        after = bisect_left(self._stamps, stamp - SAME_INSTANT)
        if after == len(self._stamps):
            return None
        if self._stamps[after] <= stamp + SAME_INSTANT:
            return self._poses[after]
        start, end = self._stamps[after - 1], self._stamps[after]
        if after == 0 or end - start > MAX_GAP:
            return None
        return poses.interpolate(
            self._poses[after - 1], self._poses[after], (stamp - start) / (end - start)
        )
