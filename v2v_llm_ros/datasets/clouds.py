"""Clouds as drivers and files hold them, to (N, 4) float32 points: x, y, z and intensity."""

import logging
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from pypcd4 import PointCloud

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.limits import check_points

log = logging.getLogger(__name__)
FIELD_TYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    8: "f8",
}  # PointField's
INTENSITY_FIELDS = ("intensity", "reflectivity", "reflectance", "i", "rgb", "rgba")


def view_message(cloud: Any) -> np.ndarray:
    """A `PointCloud2`'s buffer as a structured (height, width) array, without copying it."""
    check_points(cloud.width * cloud.height)
    row = cloud.width * cloud.point_step
    row_step = max(cloud.row_step, row) if cloud.height > 1 else row
    if len(cloud.data) < row_step * (cloud.height - 1) + row:
        raise InputError(
            f"the cloud has {len(cloud.data)} bytes, too few for {cloud.height} x "
            f"{cloud.width} points of {cloud.point_step}"
        )
    fields = {
        field.name: field for field in cloud.fields if field.datatype in FIELD_TYPES and field.name
    }
    order = ">" if cloud.is_bigendian else "<"
    try:
        layout = np.dtype(
            {
                "names": list(fields),
                "formats": [order + FIELD_TYPES[field.datatype] for field in fields.values()],
                "offsets": [field.offset for field in fields.values()],
                "itemsize": cloud.point_step,
            }
        )
        return np.ndarray(
            (cloud.height, cloud.width), layout, cloud.data, strides=(row_step, cloud.point_step)
        )
    except (ValueError, TypeError) as error:
        raise InputError(
            f"the cloud's fields do not fit its point_step of {cloud.point_step}"
        ) from error


class CloudReader:
    """One sensor's clouds. It learns the intensity's scale, and warns once if that is unclear."""

    def __init__(
        self,
        intensity_max: float = 0.0,
        warn: Callable[[str], Any] = log.warning,
    ) -> None:
        self._given, self._scale, self._warn, self._warned = intensity_max, 1.0, warn, False

    def _warn_once(self, message: str) -> None:
        if not self._warned:
            self._warn(message)
        self._warned = True

    def _intensity(self, name: str | None, table: np.ndarray) -> np.ndarray | float:
        if name is None:
            self._warn_once(
                "the cloud has no intensity field, so zero is used and intensity_max has no effect"
            )
            return 0.0
        values = table[name]
        if name.lower() in ("rgb", "rgba"):  # red, of a colour packed into four bytes
            if values.dtype.kind == "f" and values.max(initial=0) < 1:
                values = values.astype(np.float32).view(np.uint32)
            return (np.nan_to_num(values).astype(np.uint32) >> 16 & 255) / np.float32(255)
        whole = values.dtype.kind != "f"
        values = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
        top = values.max(initial=0)
        self._scale = max(
            self._scale, 65535.0 if top > 256 else 255.0 if whole or top > 1.5 else 1.0
        )
        if not self._given and (256 < top < 16384 or top > 65535 or values.min(initial=0) < 0):
            self._warn_once(
                f"intensity reaches {top:g}, which fits none of 0-1, 0-255 and 16 bits; set "
                "intensity_max"
            )
        return (values / np.float32(self._given or self._scale)).clip(0, 1)

    def from_table(self, table: np.ndarray) -> np.ndarray:
        """Missed returns, whether NaN, infinite or at the origin, are left out."""
        names = {name.lower(): name for name in table.dtype.names or ()}
        if not {"x", "y", "z"} <= names.keys():
            raise InputError(
                f"the cloud needs x, y and z fields, but has {', '.join(names) or 'none'}"
            )
        columns = np.empty((4, *table.shape), np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            for row, axis in enumerate("xyz"):
                columns[row] = table[names[axis]]
            columns[3] = self._intensity(
                next((names[n] for n in INTENSITY_FIELDS if n in names), None), table
            )
            columns = columns.reshape(4, -1)
            size = np.abs(columns[:3]).sum(axis=0)
        returned = (size > 0) & (size < np.inf)
        return np.column_stack(
            [*(columns if returned.all() else columns.compress(returned, axis=1))]
        )

    def from_message(self, cloud: Any) -> np.ndarray:
        return self.from_table(view_message(cloud))

    def from_file(self, path: Path) -> np.ndarray:
        """A `.pcd` in any encoding, or a KITTI `.bin`."""
        if path.suffix.lower() not in (".pcd", ".bin"):
            raise InputError(f"{path} is neither a .pcd nor a KITTI .bin file")
        try:
            if path.suffix.lower() == ".bin":
                check_points(path.stat().st_size // 16)
                return self.from_table(
                    np.frombuffer(path.read_bytes(), [(n, "<f4") for n in ("x", "y", "z", "i")])
                )
            cloud = PointCloud.from_path(path)
            if cloud.pc_data.size != cloud.metadata.points:
                raise ValueError(
                    f"it declares {cloud.metadata.points} points but holds {cloud.pc_data.size}"
                )
            return self.from_table(np.atleast_1d(cloud.pc_data))
        except (OSError, ValueError, RuntimeError, TypeError, LookupError, struct.error) as error:
            raise InputError(
                f"cannot read the cloud {path}: {' '.join(str(error).split())[:200]}"
            ) from error
