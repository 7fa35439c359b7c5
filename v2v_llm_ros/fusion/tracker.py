"""Tracks one sender's boxes. Each sender has its own tracks, so none can spoil another's."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from v2v_llm_ros.geometry.boxes import PEDESTRIAN, Detections, to_box_frames

COAST = 0.55  # seconds that a track outlives its last detection
MEMORY = 0.6  # seconds; the time constant of a track's mean score and hit rate
GATE = 14.0  # about the square of the standard deviations within which a box may join a track
NEW_SPEED_SPREAD = (12.0, 2.5)  # m/s, by class
ACCELERATION_SPREAD = (5.0, 2.5)  # m/s², by class

# A track is one row. The variances are those of a Kalman filter shared by x and y.
BOX, XY, CLASS = slice(0, 7), slice(0, 2), 8
SCORE, MEAN_SCORE, HIT_RATE, AGE, UNSEEN, BEST_SCORE = 7, 9, 10, 11, 12, 13
FILTERED, VELOCITY = slice(14, 16), slice(16, 18)
PLACE_VARIANCE, COVARIANCE, SPEED_VARIANCE, COLUMNS = 18, 19, 20, 21


def pair_up(
    rows: np.ndarray, columns: np.ndarray, costs: np.ndarray, limit: float
) -> tuple[np.ndarray, np.ndarray]:
    """The cheapest one-to-one choice among candidate pairs that each cost under `limit`."""
    allowed = costs < limit
    rows, columns, costs = rows[allowed], columns[allowed], costs[allowed]
    # Most pairs have no rival, and need no assignment.
    rivalled = (np.bincount(rows)[rows] > 1) | (np.bincount(columns)[columns] > 1)
    if not rivalled.any():
        return rows, columns
    row_names, column_names = np.unique(rows[rivalled]), np.unique(columns[rivalled])
    table = np.full((len(row_names), len(column_names)), limit)
    table[row_names.searchsorted(rows[rivalled]), column_names.searchsorted(columns[rivalled])] = (
        costs[rivalled]
    )
    i, j = linear_sum_assignment(table)
    good = table[i, j] < limit
    return np.append(rows[~rivalled], row_names[i[good]]), np.append(
        columns[~rivalled], column_names[j[good]]
    )


def new_tracks(found: Detections) -> np.ndarray:
    tracks = np.zeros((len(found), COLUMNS))
    tracks[:, :9], tracks[:, FILTERED] = found.rows(), found.boxes[:, :2]
    tracks[:, MEAN_SCORE] = tracks[:, BEST_SCORE] = found.scores
    tracks[:, HIT_RATE] = 1
    tracks[:, PLACE_VARIANCE] = _measurement_variance(found)
    tracks[:, SPEED_VARIANCE] = np.take(NEW_SPEED_SPREAD, found.classes) ** 2
    return tracks


def _measurement_variance(found: Detections) -> np.ndarray:
    spread = (0.12 + 0.5 * (1 - found.scores) ** 2) * np.maximum(found.boxes[:, 3] / 5, 1)
    return np.where(found.classes == PEDESTRIAN, 0.15, spread) ** 2


def _predict(tracks: np.ndarray, step: float) -> None:
    noise = np.take(ACCELERATION_SPREAD, tracks[:, CLASS].astype(int)) ** 2 * 0.1
    tracks[:, FILTERED] += tracks[:, VELOCITY] * step
    tracks[:, XY] = tracks[:, FILTERED]
    tracks[:, PLACE_VARIANCE] += step * (
        2 * tracks[:, COVARIANCE] + step * tracks[:, SPEED_VARIANCE]
    )
    tracks[:, COVARIANCE] += step * tracks[:, SPEED_VARIANCE] + noise * step**2 / 2
    tracks[:, SPEED_VARIANCE] += noise * step
    tracks[:, AGE : UNSEEN + 1] += step
    tracks[:, SCORE] = 0


def _correct(tracks: np.ndarray, found: Detections) -> np.ndarray:
    total = tracks[:, PLACE_VARIANCE] + _measurement_variance(found)
    gain, speed_gain = tracks[:, PLACE_VARIANCE] / total, tracks[:, COVARIANCE] / total
    surprise = found.boxes[:, :2] - tracks[:, FILTERED]
    tracks[:, FILTERED] += gain[:, None] * surprise
    tracks[:, VELOCITY] += speed_gain[:, None] * surprise
    tracks[:, SPEED_VARIANCE] -= speed_gain * tracks[:, COVARIANCE]
    tracks[:, PLACE_VARIANCE : COVARIANCE + 1] *= 1 - gain[:, None]
    tracks[:, BOX], tracks[:, SCORE], tracks[:, UNSEEN] = found.boxes, found.scores, 0
    tracks[:, BEST_SCORE] = np.maximum(tracks[:, BEST_SCORE], found.scores)
    return tracks


def track(tracks: np.ndarray, found: Detections, step: float) -> np.ndarray:
    """The tracks `step` seconds on, updated with `found`."""
    tracks = tracks.copy()
    _predict(tracks, step)
    walking = tracks[:, CLASS] == PEDESTRIAN
    along_variance = tracks[:, PLACE_VARIANCE] + np.where(walking, 0.1, 0.03 * tracks[:, 3] ** 2)
    # A vehicle moves along its length far more than across it.
    across_variance = np.where(walking, along_variance, 0.3 + tracks[:, PLACE_VARIANCE] / 8)
    along, across = to_box_frames(found.boxes, tracks[:, BOX])
    rows, near = np.nonzero(along**2 < GATE * along_variance)
    along, across = along[rows, near], across[rows, near]
    cost = (
        along**2 / along_variance[near]
        + across**2 / across_variance[near]
        + np.log1p(along_variance[near])
    )
    cost += 2 * (1 - found.scores[rows]) + GATE * (found.classes[rows] != tracks[near, CLASS])
    matched, owners = pair_up(rows, near, cost, GATE)
    tracks[owners] = _correct(tracks[owners], found[matched])
    share = np.maximum(step / (tracks[:, AGE] + step), 1 - np.exp(-step / MEMORY))
    tracks[:, MEAN_SCORE] += share * (tracks[:, SCORE] - tracks[:, MEAN_SCORE])
    tracks[:, HIT_RATE] += share * ((tracks[:, UNSEEN] == 0) - tracks[:, HIT_RATE])
    # A lost track that now lies on a fresh detection is that object's leftover.
    covered = np.zeros(len(tracks), bool)
    covered[
        near[(np.abs(along) < tracks[near, 3] / 2) & (np.abs(across) < tracks[near, 4] / 2)]
    ] = True
    alive = (tracks[:, UNSEEN] == 0) | (
        (tracks[:, UNSEEN] < COAST) & (tracks[:, AGE] > tracks[:, UNSEEN] + 1e-6) & ~covered
    )
    fresh = np.ones(len(found), bool)
    fresh[matched] = False
    return np.concatenate([tracks[alive], new_tracks(found[fresh])])


def steady_velocity(tracks: np.ndarray) -> np.ndarray:
    """(N, 2) velocities, drawn towards zero while they are within their own uncertainty."""
    squared = (tracks[:, VELOCITY] ** 2).sum(axis=1)
    return (
        tracks[:, VELOCITY]
        * (squared / (squared + 0.3 * tracks[:, SPEED_VARIANCE] + 1e-9))[:, None]
    )
