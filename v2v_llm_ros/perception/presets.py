"""The two PointPillars layouts, and the pillar grid they share."""

import math
from dataclasses import dataclass
from typing import Any

from v2v_llm_ros.geometry.boxes import PEDESTRIAN, VEHICLE

X_LIMIT, Y_LIMIT, Z_MIN, Z_MAX = 70.4, 40.0, -5.0, 3.0  # exclusive bounds
PILLAR = 0.4
ROWS, COLUMNS = round(2 * Y_LIMIT / PILLAR), round(2 * X_LIMIT / PILLAR)
CELLS = ROWS * COLUMNS
POINTS_PER_PILLAR = 32
OWN_BODY = (-1.95, 2.95, 1.1)  # rear, front and half width of the returns to drop
OWN_FITTINGS = 0.3  # metres beyond that in which a "pedestrian" is a mirror or a roof rack
# Point k of a cloud of n is visited in place of point k * SHUFFLE % n: a repeatable shuffle.
SHUFFLE = 2_654_435_761

BOX_SCORE = 0.2  # weaker candidates are only peaks of the scene map
PEAK_SCORE = 0.1
ANCHOR_INSET = 0.4  # from the edge of the range to the outermost anchor
MAX_CANDIDATES = 1000
NMS_IOU = 0.15
MAX_LOG_SIZE = 2.5  # bounds a box to 12 times its anchor


@dataclass(frozen=True)
class Preset:
    pillar_width: int
    feature_scale: tuple[float, ...]  # applied to the ten point features
    widths: tuple[int, ...]  # of the three stages
    depths: tuple[int, ...]  # convolutions after each stage's strided one
    upsample_width: int
    head_width: int
    shrink: tuple[tuple[int, int], ...]  # kernel and stride of each convolution before the heads
    anchors: tuple[tuple[float, ...], ...]  # z, length, width, height, yaw, class
    peaks_only: bool  # decode only anchors that beat their class's neighbours
    bfloat16: bool  # trained at that precision, so it bears 16 or 8 bits on a CPU

    @property
    def map_shape(self) -> tuple[int, int]:
        stride = 2 * math.prod(stride for _, stride in self.shrink)
        return ROWS // stride, COLUMNS // stride


PRESETS = {
    "compact": Preset(
        pillar_width=32,
        feature_scale=(0.01, 0.01, 0.7, 0.5, 5.0, 5.0, 2.0, 5.0, 5.0, 0.7),
        widths=(32, 64, 96),
        depths=(1, 3, 3),
        upsample_width=32,
        head_width=32,
        shrink=((1, 1), (3, 1)),
        anchors=(
            (-1.0, 4.3, 1.8, 1.6, 0.0, VEHICLE),
            (-1.0, 4.3, 1.8, 1.6, math.pi / 2, VEHICLE),
            (-0.9, 0.8, 0.7, 1.7, 0.0, PEDESTRIAN),
        ),
        peaks_only=True,
        bfloat16=True,
    ),
    "paper": Preset(
        pillar_width=64,
        feature_scale=(1.0,) * 10,
        widths=(64, 128, 256),
        depths=(3, 5, 8),
        upsample_width=128,
        head_width=256,
        shrink=((3, 2), (3, 1)),
        anchors=(
            (-1.0, 3.9, 1.6, 1.56, 0.0, VEHICLE),
            (-1.0, 3.9, 1.6, 1.56, math.pi / 2, VEHICLE),
        ),
        peaks_only=False,
        bfloat16=False,
    ),
}


def in_range(places: Any) -> Any:
    """Which rows start with an x and a y that are on the grid."""
    return (abs(places[:, 0]) < X_LIMIT) & (abs(places[:, 1]) < Y_LIMIT)


def on_own_body(x: Any, y: Any, margin: float = 0.0) -> Any:
    """For NumPy arrays or tensors."""
    rear, front, half_width = OWN_BODY
    return (x >= rear - margin) & (x <= front + margin) & (abs(y) <= half_width + margin)
