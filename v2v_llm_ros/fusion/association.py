"""Decides which of a sender's tracks are objects that others have reported already."""

import math

import numpy as np

from v2v_llm_ros.compiled import Indices, Table, Vector, compiled
from v2v_llm_ros.fusion.pairing import pair_up
from v2v_llm_ros.fusion.tracker import CLASS, LENGTH, SCORE, YAW
from v2v_llm_ros.geometry.boxes import PEDESTRIAN

TRUSTED_SCORE = 0.45  # detections above this line the senders' poses up


@compiled
def _neighbours(tracks: Table, merged: Table, body: int) -> tuple[Indices, Indices]:
    """Pairs of one class that could be one object, even after a correction."""
    most, count = len(tracks) * len(merged), 0
    rows, columns = np.empty(most, np.int64), np.empty(most, np.int64)
    xs, ys, gaps = np.empty(len(tracks)), np.empty(len(tracks)), np.empty(len(tracks))
    for row in range(len(tracks)):
        xs[row], ys[row] = tracks[row, 0], tracks[row, 1]
    for column in range(len(merged)):
        x, y, reach = merged[column, 0], merged[column, 1], 3 + max(merged[column, LENGTH], 5) / 2
        near = 0
        for row in range(len(tracks)):  # no branches, so that it is vectorised
            gaps[row] = max(abs(xs[row] - x), abs(ys[row] - y))
            near += gaps[row] < reach
        if not near or column == body:  # a vehicle cannot see itself
            continue
        for row in range(len(tracks)):
            if gaps[row] < reach and tracks[row, CLASS] == merged[column, CLASS]:
                rows[count], columns[count], count = row, column, count + 1
    return rows[:count], columns[:count]


@compiled
def _costs(tracks: Table, merged: Table, rows: Indices, columns: Indices, least: float) -> Vector:
    """Under one where a pair overlaps enough, and both score above `least`."""
    costs = np.full(len(rows), np.inf)
    for k in range(len(rows)):
        mine, theirs = rows[k], columns[k]
        long, wide = 1 + max(tracks[mine, LENGTH], merged[theirs, LENGTH]) / 2, 1.9
        if merged[theirs, CLASS] == PEDESTRIAN:
            long = wide = 1.4
        dx, dy = tracks[mine, 0] - merged[theirs, 0], tracks[mine, 1] - merged[theirs, 1]
        near = dx * dx + dy * dy < max(long, wide) ** 2
        if near and min(tracks[mine, SCORE], merged[theirs, SCORE]) > least:
            cos, sin = math.cos(merged[theirs, YAW]), math.sin(merged[theirs, YAW])
            costs[k] = ((dx * cos + dy * sin) / long) ** 2 + ((dy * cos - dx * sin) / wide) ** 2
    return costs


class Association:
    """It follows later changes to the arrays' places. `body` is the sender's own object."""

    def __init__(self, tracks: np.ndarray, merged: np.ndarray, body: int | None) -> None:
        self._tracks, self._merged = tracks, merged
        self._pairs = _neighbours(tracks, merged, -1 if body is None else body)

    def objects(self, least_score: float = -1.0) -> np.ndarray:
        """For each track, its row of `merged`, or -1."""
        costs = _costs(self._tracks, self._merged, *self._pairs, least_score)
        return pair_up(len(self._tracks), *self._pairs, costs, 1.0)

    def correction(self) -> np.ndarray:
        """The shift that lines the sender's surest objects up with those already merged."""
        objects = self.objects(TRUSTED_SCORE)
        mine = np.flatnonzero(objects >= 0)
        if (count := len(mine)) < 2:
            return np.zeros(2)
        shifts = np.sort(self._merged[objects[mine], :2] - self._tracks[mine, :2], axis=0)
        return (shifts[count // 2] + shifts[(count - 1) // 2]) * (count / (2 * count + 1))
