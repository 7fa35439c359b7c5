"""The payload of a `SceneFeatures` message. docs/formats.md is the specification.

An encoding never changes once released: a new layout takes a new version, and the old one's
decoder stays, so that recordings keep opening.
"""

import struct
from typing import NamedTuple

import numpy as np

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.features.record import Features
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import PEDESTRIAN, Detections
from v2v_llm_ros.perception.scene_map import BEARINGS, SceneMap

ENCODINGS = {"compact": "compact/1", "paper": "paper/1"}
MAX_BOXES = {"compact": 76, "paper": 50}
MAX_PAYLOAD = 1_000_000
_HEADER = struct.Struct("<IBBB")  # instance, boxes, peaks, whether free ranges follow
_MAP_SHAPE = struct.Struct("<HHH")
_BOX = np.dtype(
    [("x", "<i2"), ("y", "<i2"), ("z", "i1")]
    + [(name, "u1") for name in ("length", "width", "height")]
    + [("yaw", "i1"), ("score", "u1"), ("class", "u1")]
)
_BOX_STEPS = np.array([0.01, 0.01, 0.1, 0.1, 0.025, 0.025, np.pi / 254, 1 / 255, 1])
_RANGE_STEP = 0.4


class Payload(NamedTuple):
    detections: Detections
    scene_map: SceneMap | None
    head_maps: np.ndarray | None
    instance: int


def _most_important(found: Detections, room: int) -> Detections:
    """Sure, near and vulnerable objects go first."""
    distance = np.hypot(found.boxes[:, 0], found.boxes[:, 1])
    worth = found.scores * (1 + (found.classes == PEDESTRIAN)) / (1 + distance / 20)
    return found[np.sort(np.argsort(-worth, kind="stable")[:room])]


def _pack(found: Detections) -> bytes:
    rows = found.rows()
    rows[:, 6] = poses.wrap(rows[:, 6], np.pi)
    steps = np.rint(rows / _BOX_STEPS)
    steps[:, 3:6] = np.maximum(steps[:, 3:6], 1)
    packed = np.empty(len(rows), _BOX)
    for name, column in zip(_BOX.names or (), steps.T, strict=True):
        bounds = np.iinfo(_BOX[name])
        packed[name] = column.clip(bounds.min, bounds.max)
    return packed.tobytes()


def encode(features: Features, preset: str = "compact") -> tuple[str, bytes]:
    """The encoding's name and the payload."""
    boxes = _most_important(features.detections, MAX_BOXES[preset])
    peaks, ranges = boxes[:0], b""
    if features.scene_map:
        peaks = _most_important(features.scene_map.peaks, MAX_BOXES[preset] - len(boxes))
        steps = np.floor(features.scene_map.free_range / _RANGE_STEP + 1e-3)  # never overstates
        ranges = steps.clip(0, 255).astype("u1").tobytes()
    parts = [_HEADER.pack(features.instance, len(boxes), len(peaks), bool(ranges))]
    parts += [_pack(boxes), _pack(peaks), ranges]
    if preset == "paper":
        if features.head_maps is None:
            raise InputError("the paper encoding needs the detector's head maps")
        parts += [
            _MAP_SHAPE.pack(*features.head_maps.shape),
            features.head_maps.astype("<f2").tobytes(),
        ]
    return ENCODINGS[preset], b"".join(parts)


def decode(encoding: str, payload: bytes) -> Payload:
    if encoding not in ENCODINGS.values():
        raise InputError(f"unknown feature encoding {encoding[:40]!r}; the sender may be newer")
    if len(payload) > MAX_PAYLOAD:
        raise InputError(
            f"a payload of {len(payload):,} bytes is over the limit of {MAX_PAYLOAD:,}"
        )
    try:
        instance, boxes, peaks, mapped = _HEADER.unpack_from(payload)
        packed = np.frombuffer(payload, _BOX, boxes + peaks, _HEADER.size)
        end = _HEADER.size + packed.nbytes
        ranges = np.frombuffer(payload, "u1", BEARINGS if mapped else 0, end)
        end += ranges.nbytes
        maps = None
        if encoding == ENCODINGS["paper"]:
            shape = _MAP_SHAPE.unpack_from(payload, end)
            maps = np.frombuffer(payload, "<f2", offset=end + _MAP_SHAPE.size).reshape(shape)
            end = len(payload)
    except (struct.error, ValueError) as error:
        raise InputError(f"the {encoding} payload is truncated") from error
    rows = np.column_stack([packed[name] for name in _BOX.names or ()]) * _BOX_STEPS
    if end != len(payload) or (rows[:, 3:6] <= 0).any() or (rows[:, 8] > PEDESTRIAN).any():
        raise InputError(f"the {encoding} payload is malformed")
    if maps is not None and not np.isfinite(maps).all():
        raise InputError(f"the {encoding} payload holds numbers that are not finite")
    found = Detections.from_rows(rows)
    scene_map = SceneMap(ranges * _RANGE_STEP, found[boxes:]) if mapped else None
    return Payload(found[:boxes], scene_map, maps, instance)
