"""Tracks one sender's boxes. Each sender has its own tracks, so none can spoil another's."""

import math

import numpy as np

from v2v_llm_ros.compiled import Flags, Indices, Table, Vector, compiled
from v2v_llm_ros.fusion.pairing import pair_up
from v2v_llm_ros.geometry.boxes import PEDESTRIAN, Detections

COAST = 0.55  # seconds that a track outlives its last detection
MEMORY = 0.6  # seconds; the time constant of a track's mean score and hit rate
GATE = 14.0  # about the square of the standard deviations within which a box may join a track
NEW_SPEED_SPREAD = (12.0, 2.5)  # m/s, by class
ROUGH_SPREAD = 0.7  # metres
ACCELERATION_SPREAD = (5.0, 2.5)  # m/s², by class

# A track is one row, which starts as a detection's does. The variances are those of a Kalman
# filter shared by x and y.
BOX, XY, LENGTH, WIDTH, YAW, SCORE, CLASS = slice(0, 7), slice(0, 2), 3, 4, 6, 7, 8
ROUGH = 9  # whether it was last seen as a far peak
MEAN_SCORE, HIT_RATE, AGE, UNSEEN, BEST_SCORE = range(10, 15)
FILTERED_X, VELOCITY_X, VELOCITY = 15, 17, slice(17, 19)  # y follows x
PLACE_VARIANCE, COVARIANCE, SPEED_VARIANCE, COLUMNS = range(19, 23)


@compiled
def _measurement_variance(box: Vector) -> float:
    if box[ROUGH]:
        return ROUGH_SPREAD**2
    if box[CLASS] == PEDESTRIAN:
        return 0.15**2
    return ((0.12 + 0.5 * (1 - box[SCORE]) ** 2) * max(box[LENGTH] / 5, 1)) ** 2


@compiled
def new_tracks(found: Table) -> Table:
    tracks = np.zeros((len(found), COLUMNS))
    for index in range(len(found)):
        track, box = tracks[index], found[index]
        for column in range(len(box)):
            track[column] = box[column]
        track[FILTERED_X], track[FILTERED_X + 1] = box[0], box[1]
        track[MEAN_SCORE] = track[BEST_SCORE] = box[SCORE]
        track[HIT_RATE], track[PLACE_VARIANCE] = 1, _measurement_variance(box)
        track[SPEED_VARIANCE] = NEW_SPEED_SPREAD[int(box[CLASS])] ** 2
    return tracks


@compiled
def _predict(tracks: Table, step: float) -> None:
    for track in tracks:
        noise = ACCELERATION_SPREAD[int(track[CLASS])] ** 2 * 0.1
        for axis in range(2):
            track[FILTERED_X + axis] += track[VELOCITY_X + axis] * step
            track[axis] = track[FILTERED_X + axis]
        track[PLACE_VARIANCE] += step * (2 * track[COVARIANCE] + step * track[SPEED_VARIANCE])
        track[COVARIANCE] += step * track[SPEED_VARIANCE] + noise * step**2 / 2
        track[SPEED_VARIANCE] += noise * step
        track[AGE], track[UNSEEN], track[SCORE] = track[AGE] + step, track[UNSEEN] + step, 0


@compiled
def _candidates(tracks: Table, found: Table) -> tuple[Indices, Indices, Vector, Flags]:
    """Boxes, tracks that they might join, and the costs; and which tracks have a box on them."""
    most, count = len(tracks) * len(found), 0
    rows, columns, costs = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most)
    covered = np.zeros(len(tracks), np.bool_)
    for column in range(len(tracks)):
        track = tracks[column]
        cos, sin, walking = math.cos(track[YAW]), math.sin(track[YAW]), track[CLASS] == PEDESTRIAN
        along_variance = track[PLACE_VARIANCE] + (0.1 if walking else 0.03 * track[LENGTH] ** 2)
        # A vehicle moves along its length far more than across it.
        across_variance = along_variance if walking else 0.3 + track[PLACE_VARIANCE] / 8
        x, y, longest = track[0], track[1], GATE * along_variance
        widest = max(GATE * across_variance, track[WIDTH] ** 2 / 4)
        for row in range(len(found)):
            dx, dy = found[row, 0] - x, found[row, 1] - y
            along, across = dx * cos + dy * sin, dy * cos - dx * sin
            if (along**2 >= longest) | (across**2 >= widest):
                continue
            covered[column] |= abs(along) < track[LENGTH] / 2 and abs(across) < track[WIDTH] / 2
            cost = along**2 / along_variance + across**2 / across_variance
            if cost < GATE and found[row, CLASS] == track[CLASS]:
                rows[count], columns[count] = row, column
                costs[count] = cost + math.log1p(along_variance) + 2 * (1 - found[row, SCORE])
                count += 1
    return rows[:count], columns[:count], costs[:count], covered


@compiled
def _correct(tracks: Table, found: Table, owners: Indices) -> None:
    for row in range(len(found)):
        if owners[row] < 0:
            continue
        track, box = tracks[owners[row]], found[row]
        total = track[PLACE_VARIANCE] + _measurement_variance(box)
        gain, speed_gain = track[PLACE_VARIANCE] / total, track[COVARIANCE] / total
        for axis in range(2):
            surprise = box[axis] - track[FILTERED_X + axis]
            track[FILTERED_X + axis] += gain * surprise
            track[VELOCITY_X + axis] += speed_gain * surprise
        track[SPEED_VARIANCE] -= speed_gain * track[COVARIANCE]
        track[PLACE_VARIANCE] *= 1 - gain
        track[COVARIANCE] *= 1 - gain
        for column in range(len(box)):
            track[column] = box[column]
        track[UNSEEN], track[BEST_SCORE] = 0, max(track[BEST_SCORE], box[SCORE])


@compiled
def _remember(tracks: Table, covered: Flags, step: float) -> Flags:
    """Updates each track's record, and says whether it lives on."""
    alive, fading = np.zeros(len(tracks), np.bool_), 1 - math.exp(-step / MEMORY)
    for index in range(len(tracks)):
        track = tracks[index]
        share, seen = max(step / (track[AGE] + step), fading), track[UNSEEN] == 0
        track[MEAN_SCORE] += share * (track[SCORE] - track[MEAN_SCORE])
        track[HIT_RATE] += share * (seen - track[HIT_RATE])
        coasting = track[UNSEEN] < COAST and track[AGE] > track[UNSEEN] + 1e-6
        # A lost track that now lies on a fresh detection is that object's leftover.
        alive[index] = seen or (coasting and not covered[index])
    return alive


def measurements(found: Detections, rough: np.ndarray | bool = False) -> np.ndarray:
    """The first columns of a track, for each detection."""
    rows = np.empty((len(found), ROUGH + 1))
    rows[:, :ROUGH], rows[:, ROUGH] = found.rows(), rough
    return rows


def track(tracks: np.ndarray, found: np.ndarray, step: float) -> np.ndarray:
    """The tracks `step` seconds on, updated with those measurements."""
    tracks = tracks.copy()
    _predict(tracks, step)
    rows, columns, costs, covered = _candidates(tracks, found)
    owners = pair_up(len(found), rows, columns, costs, GATE)
    _correct(tracks, found, owners)
    return np.concatenate([tracks[_remember(tracks, covered, step)], new_tracks(found[owners < 0])])


@compiled
def coast(tracks: Table, seconds: float) -> None:
    """Moves tracks on. A velocity is drawn towards zero while it is within its own uncertainty."""
    for track in tracks:
        squared = track[VELOCITY_X] ** 2 + track[VELOCITY_X + 1] ** 2
        for axis in range(2):
            track[VELOCITY_X + axis] *= squared / (squared + 0.3 * track[SPEED_VARIANCE] + 1e-9)
            track[axis] += track[VELOCITY_X + axis] * seconds
