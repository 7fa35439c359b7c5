"""Boxes as little-endian bit fields. docs/formats.md is the specification."""

from typing import NamedTuple

import numpy as np

from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import Detections


class Field(NamedTuple):
    """The value is `origin + step * count` or, with `log`, `origin * step ** count`."""

    bits: int
    step: float
    origin: float = 0.0
    signed: bool = False
    log: bool = False


class Layout:
    """Fields for x, y, z, length, width, height, yaw, score and class."""

    def __init__(self, *fields: Field) -> None:
        bits, step, origin, signed, log = (np.array(column) for column in zip(*fields, strict=True))
        self.size, self._log = int(bits.sum()) // 8, log
        self._step, self._origin = self._linear(step), self._linear(origin)
        self._low = np.where(signed, -(2 ** (bits - 1)), 0)
        self._high = self._low + 2**bits - 1
        self._low[3:6] = ~log[3:6]  # a size is never zero
        self._field = np.repeat(np.arange(len(fields)), bits)
        self._shift = np.concatenate([np.arange(count) for count in bits])
        self._weights = np.eye(len(fields))[self._field] * 2.0 ** self._shift[:, None]
        self._weights[bits.cumsum()[signed] - 1] *= -1

    def _linear(self, values: np.ndarray) -> np.ndarray:
        return np.log(values, out=values.astype(float), where=self._log)

    def reaches(self, found: Detections) -> np.ndarray:
        """Which boxes have a place that it can hold. Any other field is cut to its range."""
        return (np.abs(found.boxes[:, :2]) <= (self._high * self._step)[:2]).all(axis=1)

    def pack(self, found: Detections) -> bytes:
        rows = found.rows()
        rows[:, 6] = poses.wrap(rows[:, 6], np.pi)
        counts = np.rint((self._linear(rows) - self._origin) / self._step)
        counts = counts.clip(self._low, self._high).astype(int)
        return np.packbits(counts[:, self._field] >> self._shift & 1, 1, "little").tobytes()

    def unpack(self, data: np.ndarray) -> Detections:
        bits = np.unpackbits(data.reshape(-1, self.size), 1, bitorder="little")
        rows = bits @ self._weights * self._step + self._origin
        rows[:, self._log] = np.exp(rows[:, self._log])
        return Detections.from_rows(rows)


FINE = Layout(
    *[Field(16, 0.01, signed=True)] * 2,
    Field(8, 0.1, signed=True),
    Field(8, 0.1),
    *[Field(8, 0.025)] * 2,
    Field(8, np.pi / 254, signed=True),
    Field(8, 1 / 255),
    Field(8, 1),
)
DENSE = Layout(
    Field(12, 0.05, signed=True),
    Field(11, 0.05, signed=True),
    Field(5, 0.4, -9.0),
    Field(6, 1.06, 0.5, log=True),
    Field(5, 1.07, 0.4, log=True),
    Field(3, 1.2, 1.1, log=True),
    Field(7, np.pi / 126, signed=True),
    Field(6, 1 / 63),
    Field(1, 1),
)
