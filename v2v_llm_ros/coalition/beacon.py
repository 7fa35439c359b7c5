"""What an agent says of itself each sweep. docs/formats.md has the layout."""

from dataclasses import dataclass

import numpy as np

from v2v_llm_ros import limits
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.features.codec import most_important
from v2v_llm_ros.features.record import Features, Role
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.perception.scene_map import BEARINGS

VERSION = 1
ENVELOPE = 52  # bytes of a serialized Beacon around its embedding, with a short name
SECTORS, MAX_OBJECTS = 40, 40
STEP = 0.65  # metres
SURE = 0.35  # the score from which an object is told


@dataclass(frozen=True)
class Beacon:
    sender: str
    stamp: float
    role: Role
    place: np.ndarray  # (2,) in the map
    rate: float  # Mbit/s of its link
    payload: float  # Mbit of features a second
    embedding: bytes  # free ranges and objects, along the map's axes

    def __post_init__(self) -> None:
        objects, odd = divmod(len(self.embedding) - SECTORS, 2)
        if odd or not 0 <= objects <= MAX_OBJECTS:
            raise InputError(f"{self.sender}'s beacon has an embedding of the wrong length")
        placed = (np.abs(self.place) <= limits.MAX_MAP_COORDINATE).all()
        if not (placed and 0 <= self.rate <= 1e6 and 0 <= self.payload <= 1e6):
            raise InputError(f"{self.sender}'s beacon has a place or link figures out of range")

    def free_beyond(self, points: np.ndarray) -> np.ndarray:
        """Metres of free space that it sees past each (N, 2) point of the map."""
        x, y = (points - self.place).T
        sector = np.floor(np.arctan2(y, x) * SECTORS / (2 * np.pi)).astype(int)
        return np.frombuffer(self.embedding, "u1", SECTORS)[sector] * STEP - np.hypot(x, y)

    def objects(self) -> np.ndarray:
        """(N, 2) in the map."""
        return self.place + np.frombuffer(self.embedding, "i1")[SECTORS:].reshape(-1, 2) * STEP


def beacon_of(features: Features, rate: float, payload: float) -> Beacon:
    assert features.pose is not None
    ranges = features.scene_map.free_range if features.scene_map else np.zeros(BEARINGS)
    turned = np.roll(ranges, round(poses.heading(features.pose) * BEARINGS / (2 * np.pi)))
    sectors = np.sort(turned.reshape(SECTORS, -1))[:, -3]  # a post does not hide a whole sector
    found = most_important(features.detections[features.detections.scores >= SURE], MAX_OBJECTS)
    offsets = np.rint(found.boxes[:, :3] @ features.pose[:2, :3].T / STEP)
    embedding = (sectors / STEP).clip(0, 255).astype("u1").tobytes()
    embedding += offsets[(np.abs(offsets) < 128).all(axis=1)].astype("i1").tobytes()
    place = features.pose[:2, 3]
    return Beacon(features.sender, features.stamp, features.role, place, rate, payload, embedding)
