"""Writes rosbag2 bags, whole or not at all."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from v2v_llm_ros.datasets.clips import Frame
from v2v_llm_ros.datasets.message_fields import split_stamp
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import CLASSES

Storage = Literal["mcap", "sqlite", "humble"]
LABELS_TOPIC = "/labels"
FORMAT = {"v2v_llm_format": "1"}
_CUBE, _FLOAT32 = 1, 7


@cache
def standard_types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


class BagWriter:
    def __init__(self, writer: Writer, types: Typestore) -> None:
        self._writer, self._types = writer, types
        self._connections: dict[str, Connection] = {}

    def write_raw(self, topic: str, kind: str, stamp: float, data: bytes | memoryview) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._types
            )
        self._writer.write(self._connections[topic], round(stamp * 1e6) * 1000, data)

    def write(self, topic: str, stamp: float, message: Any) -> None:
        kind = message.__msgtype__
        self.write_raw(topic, kind, stamp, self._types.serialize_cdr(message, kind))


@contextmanager
def new_bag(
    path: Path, storage: Storage = "mcap", types: Typestore | None = None
) -> Iterator[BagWriter]:
    """`humble` is SQLite with the older metadata. The bag appears at `path` only once complete."""
    if path.exists():
        raise InputError(f"{path} exists already; choose another name, or remove it")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=path.parent) as scratch:
        plugin = StoragePlugin.MCAP if storage == "mcap" else StoragePlugin.SQLITE3
        partial = Path(scratch, path.name)
        with Writer(
            partial, version=8 if storage == "humble" else 9, storage_plugin=plugin
        ) as writer:
            writer.custom_data.update(FORMAT)
            yield BagWriter(writer, types or standard_types())
        partial.rename(path)


def make(kind: str, **fields: Any) -> Any:
    """A standard message; fields that are not given are zero or empty."""
    definition: Any = standard_types().fielddefs[kind][1]
    for name, (form, detail) in definition:
        if name in fields:
            continue
        if form.name == "NAME":
            fields[name] = _blank(str(detail))
        elif form.name == "BASE":
            fields[name] = "" if detail[0] == "string" else 0
        else:
            (item_form, item), length = detail
            fields[name] = np.zeros(length, item[0]) if item_form.name == "BASE" else []
    return standard_types().types[kind](**fields)


@cache
def _blank(kind: str) -> Any:
    return make(kind)


def header(stamp: float, frame: str) -> Any:
    return make(
        "std_msgs/msg/Header",
        stamp=make("builtin_interfaces/msg/Time", **split_stamp(stamp)),
        frame_id=frame,
    )


def _geometry(kind: str, values: Iterable[float]) -> Any:
    return standard_types().types[f"geometry_msgs/msg/{kind}"](*values)


def pose_message(pose: np.ndarray) -> Any:
    values = poses.to_quaternion(pose)
    return make(
        "geometry_msgs/msg/Pose",
        position=_geometry("Point", values[:3]),
        orientation=_geometry("Quaternion", values[3:]),
    )


def odometry_message(stamp: float, frame: str, child: str, pose: np.ndarray) -> Any:
    with_covariance = make("geometry_msgs/msg/PoseWithCovariance", pose=pose_message(pose))
    return make(
        "nav_msgs/msg/Odometry",
        header=header(stamp, frame),
        child_frame_id=child,
        pose=with_covariance,
    )


def transform_message(stamp: float, frame: str, child: str, pose: np.ndarray) -> Any:
    values = poses.to_quaternion(pose)
    transform = make(
        "geometry_msgs/msg/Transform",
        translation=_geometry("Vector3", values[:3]),
        rotation=_geometry("Quaternion", values[3:]),
    )
    return make(
        "geometry_msgs/msg/TransformStamped",
        header=header(stamp, frame),
        child_frame_id=child,
        transform=transform,
    )


def cloud_message(stamp: float, frame: str, points: np.ndarray) -> Any:
    names = ("x", "y", "z", "intensity")[: points.shape[1]]
    fields = [
        make("sensor_msgs/msg/PointField", name=name, offset=4 * k, datatype=_FLOAT32, count=1)
        for k, name in enumerate(names)
    ]
    data = np.ascontiguousarray(points, "<f4").view(np.uint8).ravel()
    return make(
        "sensor_msgs/msg/PointCloud2",
        header=header(stamp, frame),
        height=1,
        width=len(points),
        fields=fields,
        point_step=4 * len(names),
        row_step=len(data),
        data=data,
        is_dense=True,
    )


def _labels_message(frame: Frame) -> Any:
    shared = {
        "header": header(frame.stamp, "map"),
        "type": _CUBE,
        "color": make("std_msgs/msg/ColorRGBA", r=1.0, g=1.0, b=1.0, a=0.25),
        "lifetime": make("builtin_interfaces/msg/Duration", **split_stamp(0.15)),
    }
    markers = [
        make(
            "visualization_msgs/msg/Marker",
            **shared,
            id=int(number),
            scale=_geometry("Vector3", box[3:6]),
            ns="truck" if number in frame.trucks else CLASSES[kind],
            pose=pose_message(poses.from_euler([*box[:3], 0, 0, box[6]])),
        )
        for box, number, kind in zip(
            frame.labels.boxes, frame.labels.ids, frame.labels.classes, strict=True
        )
    ]
    return make("visualization_msgs/msg/MarkerArray", markers=markers)


def write_frames(path: Path, frames: Iterable[Frame], storage: Storage = "mcap") -> None:
    """Clouds, odometry, /tf and labels, a frame at a time."""
    with new_bag(path, storage) as bag:
        for frame in frames:
            transforms = []
            for view in frame.views:
                if view.pose is None or view.points is None:
                    raise InputError("a bag needs clouds and poses, and this clip has only boxes")
                placed = frame.stamp, "map", f"{view.name}/lidar", view.pose
                transforms.append(transform_message(*placed))
                bag.write(f"/{view.name}/odom", frame.stamp, odometry_message(*placed))
            bag.write("/tf", frame.stamp, make("tf2_msgs/msg/TFMessage", transforms=transforms))
            bag.write(LABELS_TOPIC, frame.stamp, _labels_message(frame))
            for view in frame.views:
                assert view.points is not None
                bag.write(
                    f"/{view.name}/points",
                    frame.stamp,
                    cloud_message(frame.stamp, f"{view.name}/lidar", view.points),
                )
