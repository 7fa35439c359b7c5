"""The payload of a `SceneFeatures` message. docs/formats.md is the specification.

An encoding never changes once released: a new layout takes a new version, and the old one's
decoder stays, so that recordings keep opening.
"""

import struct
from typing import NamedTuple

import numpy as np

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.features.box_layouts import DENSE, FINE
from v2v_llm_ros.features.record import Features
from v2v_llm_ros.geometry.boxes import PEDESTRIAN, Detections
from v2v_llm_ros.perception.scene_map import BEARINGS, SceneMap

ENCODINGS = {"compact": "compact/2", "paper": "paper/1", "cloud": "cloud/1"}
LAYOUTS = {"compact/1": FINE, "compact/2": DENSE, "paper/1": FINE, "cloud/1": DENSE}
MAX_BOXES = {FINE: 50, DENSE: 119}
MAX_PAYLOAD = 1_000_000
ENVELOPE = 112  # bytes of a serialized SceneFeatures around its payload, with short names
POINT = np.dtype([("place", "<i2", 3), ("intensity", "u1")])
_POINT_STEPS = np.array([0.01, 0.01, 0.01, 1 / 255], np.float32)
_HEADER = struct.Struct("<IBBB")  # instance, boxes, peaks, whether free ranges follow
_MAP_SHAPE = struct.Struct("<HHH")
_RANGE_STEP = 0.4


class Payload(NamedTuple):
    detections: Detections
    scene_map: SceneMap | None
    head_maps: np.ndarray | None
    instance: int
    points: np.ndarray | None


def most_important(found: Detections, room: int) -> Detections:
    """Sure, near and vulnerable objects go first."""
    distance = np.hypot(found.boxes[:, 0], found.boxes[:, 1])
    worth = found.scores * (1 + (found.classes == PEDESTRIAN)) / (1 + distance / 20)
    return found[np.sort(np.argsort(-worth, kind="stable")[:room])]


def _pack_points(points: np.ndarray) -> bytes:
    steps, packed = np.rint(points / _POINT_STEPS), np.empty(len(points), POINT)
    packed["place"], packed["intensity"] = steps[:, :3], steps[:, 3].clip(0, 255)
    return packed.tobytes()


def encode(features: Features, preset: str = "compact") -> tuple[str, bytes]:
    """The encoding's name and the payload."""
    layout, found = LAYOUTS[ENCODINGS[preset]], features.detections
    boxes = most_important(found[layout.reaches(found)], MAX_BOXES[layout])
    peaks, ranges = boxes[:0], b""
    if features.scene_map:
        found = features.scene_map.peaks
        peaks = most_important(found[layout.reaches(found)], MAX_BOXES[layout] - len(boxes))
        steps = np.floor(features.scene_map.free_range / _RANGE_STEP + 1e-3)  # never overstates
        ranges = steps.clip(0, 255).astype("u1").tobytes()
    parts = [_HEADER.pack(features.instance, len(boxes), len(peaks), bool(ranges))]
    parts += [layout.pack(boxes), layout.pack(peaks), ranges]
    if preset == "paper":
        if features.head_maps is None:
            raise InputError("the paper encoding needs the detector's head maps")
        parts += [
            _MAP_SHAPE.pack(*features.head_maps.shape),
            features.head_maps.astype("<f2").tobytes(),
        ]
    if preset == "cloud":
        assert features.points is not None
        parts.append(_pack_points(features.points))
    return ENCODINGS[preset], b"".join(parts)


def decode(encoding: str, payload: bytes) -> Payload:
    if encoding not in LAYOUTS:
        raise InputError(f"unknown feature encoding {encoding[:40]!r}; the sender may be newer")
    if len(payload) > MAX_PAYLOAD:
        raise InputError(
            f"a payload of {len(payload):,} bytes is over the limit of {MAX_PAYLOAD:,}"
        )
    layout = LAYOUTS[encoding]
    try:
        instance, boxes, peaks, mapped = _HEADER.unpack_from(payload)
        packed = np.frombuffer(payload, "u1", layout.size * (boxes + peaks), _HEADER.size)
        end = _HEADER.size + packed.nbytes
        ranges = np.frombuffer(payload, "u1", BEARINGS if mapped else 0, end)
        end += ranges.nbytes
        maps = points = None
        if encoding == ENCODINGS["cloud"]:
            sent, end = np.frombuffer(payload, POINT, offset=end), len(payload)
            points = np.column_stack([sent["place"], sent["intensity"]]) * _POINT_STEPS
        if encoding == ENCODINGS["paper"]:
            shape = _MAP_SHAPE.unpack_from(payload, end)
            maps = np.frombuffer(payload, "<f2", offset=end + _MAP_SHAPE.size).reshape(shape)
            end = len(payload)
    except (struct.error, ValueError) as error:
        raise InputError(f"the {encoding} payload is truncated") from error
    found = layout.unpack(packed)
    if (
        end != len(payload)
        or (found.boxes[:, 3:6] <= 0).any()
        or (found.classes > PEDESTRIAN).any()
    ):
        raise InputError(f"the {encoding} payload is malformed")
    if maps is not None and not np.isfinite(maps).all():
        raise InputError(f"the {encoding} payload holds numbers that are not finite")
    scene_map = SceneMap(ranges * _RANGE_STEP, found[boxes:]) if mapped else None
    return Payload(found[:boxes], scene_map, maps, instance, points)
