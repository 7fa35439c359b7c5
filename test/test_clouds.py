import numpy as np
import pytest
from builders import write_frame
from pypcd4 import Encoding
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2, PointField

from v2v_llm_ros.datasets.bag_writer import cloud_message, standard_types
from v2v_llm_ros.datasets.clouds import FIELD_TYPES, CloudReader
from v2v_llm_ros.datasets.message_fields import CLOUD
from v2v_llm_ros.errors import InputError

POINTS = (
    np.random.default_rng(0)
    .uniform([-50, -30, -2, 0], [50, 30, 1, 1], (1600, 4))
    .astype(np.float32)
)
XYZ = [("x", "f4", 0), ("y", "f4", 4), ("z", "f4", 8)]
CODES = {kind: code for code, kind in FIELD_TYPES.items()}


def message(fields, step, points=POINTS, height=1, big=False, row_padding=0):
    names, kinds, offsets = zip(*fields, strict=True)
    formats = [(">" if big else "<") + kind for kind in kinds]
    table = np.zeros(
        len(points), {"names": names, "formats": formats, "offsets": offsets, "itemsize": step}
    )
    for name in set(names) - {"ring"}:
        table[name] = points[:, "xyz".index(name) if name in "xyz" else 3]
    rows = np.pad(table.view(np.uint8).reshape(height, -1), ((0, 0), (0, row_padding)))
    return PointCloud2(
        height=height,
        width=len(points) // height,
        point_step=step,
        row_step=rows.shape[1],
        is_bigendian=big,
        is_dense=True,
        fields=[PointField(name=n, offset=o, datatype=CODES[k], count=1) for n, k, o in fields],
        data=rows.tobytes(),
    )


@pytest.mark.parametrize(
    ("fields", "step", "options"),
    [
        *(([*XYZ, ("intensity", "f4", 12)], step, {}) for step in (16, 32, 48)),
        ([("intensity", "f4", 16), *XYZ, ("ring", "u2", 20)], 22, {}),
        (
            [("x", "f8", 1), ("y", "f8", 9), ("z", "f8", 17), ("reflectivity", "f4", 25)],
            29,
            {"big": True},
        ),
        ([*XYZ, ("intensity", "f4", 12)], 16, {"height": 16, "row_padding": 8}),
    ],
)
def test_any_layout_decodes_exactly(fields, step, options):
    np.testing.assert_array_equal(
        CloudReader().from_message(message(fields, step, **options)), POINTS
    )


def test_a_short_buffer_is_refused_and_the_next_cloud_is_read():
    reader, cloud = CloudReader(), message(XYZ, 16)
    cloud.data = cloud.data[:-1]
    with pytest.raises(InputError, match="too few"):
        reader.from_message(cloud)
    assert len(reader.from_message(message(XYZ, 16))) == len(POINTS)


def test_an_oversized_cloud_is_refused_before_it_is_read():
    with pytest.raises(InputError, match="over the limit"):
        CloudReader().from_message(PointCloud2(height=2000, width=2000, point_step=16))


@pytest.mark.parametrize(
    ("kind", "value"), [("f4", 0.2), ("u1", 51), ("f4", 51), ("u2", 51), ("u2", 13107)]
)
def test_intensity_scales(kind, value):
    cloud = message([*XYZ, ("intensity", kind, 12)], 16, np.array([[5, 1, 0, value]]))
    assert CloudReader().from_message(cloud)[0, 3] == pytest.approx(0.2)


def test_intensity_from_the_red_channel(tmp_path):
    write_frame(tmp_path, 0, np.eye(4), [[5, 1, 0, 0.2]], {}, Encoding.BINARY_COMPRESSED)
    assert CloudReader().from_file(tmp_path / "000000.pcd")[0, 3] == pytest.approx(0.2)
    header = (tmp_path / "000000.pcd").read_bytes().split(b"DATA")[0].decode()
    (tmp_path / "text.pcd").write_text(
        f"{header}DATA ascii\n5 1 0 {np.uint32(51 << 16).view(np.float32):.9e}\n"
    )
    assert CloudReader().from_file(tmp_path / "text.pcd")[0, 3] == pytest.approx(0.2)


@pytest.mark.parametrize("fields", [XYZ, [*XYZ, ("intensity", "f4", 12)]])
def test_a_missing_or_odd_intensity_warns_once_and_names_the_setting(fields):
    warnings = []
    reader = CloudReader(warn=warnings.append)
    for _ in range(2):
        reader.from_message(message(fields, 16, np.array([[5, 1, 0, 3000]])))
    assert len(warnings) == 1 and "intensity_max" in warnings[0]


def test_missed_returns_are_dropped_even_from_a_cloud_called_dense():
    dirty = POINTS.copy()
    dirty[::10, 0], dirty[1::10, 2], dirty[2::10, :3] = np.nan, np.inf, 0
    cleaned = CloudReader().from_message(
        message([*XYZ, ("intensity", "f4", 12)], 16, dirty, height=16)
    )
    np.testing.assert_array_equal(cleaned, POINTS[np.arange(len(POINTS)) % 10 > 2])


@pytest.mark.parametrize(
    ("name", "content"), [("a.bin", b"12345"), ("a.pcd", b"not a cloud"), ("a.ply", b"")]
)
def test_an_unreadable_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        CloudReader().from_file(tmp_path / name)


def test_decoding_agrees_with_sensor_msgs_py():
    theirs = pytest.importorskip("sensor_msgs_py.point_cloud2")
    cloud = message([("intensity", "f4", 16), *XYZ, ("ring", "u2", 20)], 32)
    table = theirs.read_points(cloud)
    expected = np.column_stack([table[name] for name in ("x", "y", "z", "intensity")])
    np.testing.assert_array_equal(CloudReader().from_message(cloud), expected)


def test_a_2_mb_cloud_written_as_bytes_is_a_real_pointcloud2():
    points = np.tile(POINTS, (80, 1))
    data = standard_types().serialize_cdr(cloud_message(1.5, "lidar", points), CLOUD)
    cloud = deserialize_message(bytes(data), PointCloud2)
    assert len(cloud.data) > 2e6 and cloud.header.stamp.nanosec == 500_000_000
    np.testing.assert_array_equal(CloudReader().from_message(cloud), points)
