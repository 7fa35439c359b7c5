"""What is in each of the six directions around a vehicle, and how soon it would be touched."""

from typing import NamedTuple

import numpy as np

from v2v_llm_ros.fusion.motion import Motion
from v2v_llm_ros.fusion.viewpoint import Objects, Viewpoint
from v2v_llm_ros.geometry.boxes import PEDESTRIAN, along_and_across, unit_vectors
from v2v_llm_ros.planning import paths
from v2v_llm_ros.planning.conflicts import occupancy, predicted
from v2v_llm_ros.planning.curve import Curve
from v2v_llm_ros.planning.pilot import Intent, brief_from
from v2v_llm_ros.planning.safety import CREDIBLE
from v2v_llm_ros.reasoning.queries import DIRECTIONS

HORIZON = 4.5  # seconds
TIMES = np.arange(0.25, HORIZON + 0.01, 0.25)
COUNTED = 50.0  # metres within which objects are counted
LEADER_SLOWING = 0.12  # the share of its speed that whoever is ahead may lose each second
WAVE = 0.75  # and the share of the asker's own braking, which hints at a queue
DRIFT, SWAY = (0.8, 0.5), 0.2  # sideways m/s by class, and for each m/s along, that are only noise
LANE, QUEUE_GAP = 1.5, 2.5  # metres aside within which vehicles queue; and between them then
GAP = 0.5  # metres ahead that count as contact
BERTH = (0.0, 0.3)  # and to the side, by class


class Region(NamedTuple):
    objects: int
    nearest: float  # metres; infinite with no object
    contact: float  # seconds until the vehicle, keeping its speed, would touch one; or infinite


class Summary(NamedTuple):
    speed: float
    regions: dict[str, Region]


def directions_of(places: np.ndarray) -> np.ndarray:
    """Indices into DIRECTIONS, for (N, 2) places."""
    return (places @ unit_vectors(np.radians([*DIRECTIONS.values()])).T).argmax(axis=1)


def _queue(stations: np.ndarray, offsets: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Vehicles' (N, T) stations, once each has been held behind those ahead in its lane."""
    for index in np.argsort(-stations[:, 0]):
        rears = stations - (lengths[:, None] + lengths[index]) / 2
        ahead = (rears[:, 0] > stations[index, 0]) & (np.abs(offsets - offsets[index]) < LANE)
        limit = rears[ahead].min(axis=0, initial=np.inf) - QUEUE_GAP
        stations[index] = np.minimum(stations[index], limit.clip(stations[index, 0]))
    return stations


def _forecast(path: Curve, objects: Objects, slowing: float) -> np.ndarray:
    """(N, 1 + TIMES, 2) centres. A vehicle that runs about along the path keeps its lane."""
    times, (station, offset, heading) = np.append(0, TIMES), path.locate(objects.boxes[:, :2])
    along, across = along_and_across(objects.velocities, heading)
    walking = objects.classes == PEDESTRIAN
    keeps = np.abs(across) < np.where(walking, DRIFT[1], DRIFT[0]) + SWAY * np.abs(along)
    braking = ((LEADER_SLOWING * along + WAVE * slowing) * (along > 0))[:, None]
    moving = np.minimum(times, np.abs(along[:, None]) / (braking + 1e-9))
    stations = station[:, None] + along[:, None] * moving - braking * moving**2 / 2
    traffic = keeps & ~walking & (along > -DRIFT[0]) & (objects.real >= CREDIBLE)
    stations[traffic] = _queue(stations[traffic], offset[traffic], objects.boxes[traffic, 3])
    return np.where(
        keeps[:, None, None], path.place(stations, offset[:, None]), predicted(objects, times)
    )


def _contacts(path: Curve, motion: Motion, objects: Objects) -> np.ndarray:
    centres = _forecast(path, objects, max(-motion.acceleration, 0))
    speed = paths.present_speed(motion)
    taken = occupancy(path, objects.boxes, centres)
    level = (speed * TIMES + GAP > taken.near[:, 1:]) & (speed * (TIMES - 0.25) < taken.far[:, :-1])
    berth = np.where(objects.classes == PEDESTRIAN, BERTH[1], BERTH[0])[:, None]
    ahead = taken.near[:, :1] > 0  # slowing is no answer to what is level or behind
    touching = level & ahead & (taken.clearance()[:, 1:] < berth) & (speed > 0.1)
    return np.where(touching, TIMES, np.inf).min(axis=1)


def summarise(view: Viewpoint, motion: Motion, intent: Intent) -> Summary:
    (brief, nearby) = brief_from(view, motion, intent)
    speed = paths.present_speed(motion)
    objects = view.objects
    contact, distance = np.full(len(objects.real), np.inf), np.hypot(*objects.boxes.T[:2])
    contact[nearby] = _contacts(brief.path, motion, brief.objects)
    counted = (
        (objects.real >= CREDIBLE) & ~view.is_asker & ((distance < COUNTED) | (contact < np.inf))
    )
    direction = directions_of(objects.boxes[:, :2])
    regions = {
        name: Region(
            int(there.sum()),
            distance[there].min(initial=np.inf),
            contact[there].min(initial=np.inf),
        )
        for index, name in enumerate(DIRECTIONS)
        for there in [counted & (direction == index)]
    }
    return Summary(speed, regions)
