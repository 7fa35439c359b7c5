"""The bird's-eye view as RViz markers."""

import textwrap
from collections import Counter
from importlib.util import find_spec

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Transform, TransformStamped, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from v2v_llm_ros.geometry import poses
from v2v_llm_ros.nodes import messages
from v2v_llm_ros.view.picture import CAPTION, LAYERS, Lines, Text
from v2v_llm_ros.view.rviz import FOCUS_FRAME

LIFETIME = Duration(sec=1)


def to_markers(shapes: list[Lines | Text], header: Header, focus: np.ndarray) -> MarkerArray:
    """Starts by clearing the last picture. Every pair of namespace and id is unique."""
    clear = Marker(
        header=header, action=Marker.DELETEALL
    )  # with a namespace it would clear only that
    # RViz can only click on something that is drawn, so empty space gets a floor.
    floor = Marker(
        header=header,
        ns="floor",
        type=Marker.CUBE,
        lifetime=LIFETIME,
        scale=Vector3(x=300.0, y=300.0, z=0.01),
        pose=messages.pose(focus @ poses.from_euler([0, 0, -5, 0, 0, 0])),
        color=ColorRGBA(r=0.06, g=0.07, b=0.09, a=1.0),
    )
    markers, counts = [clear, floor], Counter[str]()
    for shape in shapes:
        red, green, blue = LAYERS.get(shape.layer, ("", (1.0, 1.0, 1.0)))[1]
        colour = ColorRGBA(r=red, g=green, b=blue, a=1.0)
        marker = Marker(
            header=header, ns=shape.layer, id=counts[shape.layer], color=colour, lifetime=LIFETIME
        )
        if isinstance(shape, Text):
            marker.type = Marker.TEXT_VIEW_FACING
            marker.pose = messages.pose(shape.pose)
            marker.scale.z = 1.3
            question, newline, answer = shape.text.partition("\n")
            marker.text = (
                question + newline + textwrap.fill(answer, 70)
                if shape.layer == CAPTION
                else shape.text
            )
        elif len(shape.segments):
            ends = shape.segments.reshape(-1, 3)
            origin = np.round(ends[0])  # RViz draws points in single precision
            marker.type = Marker.LINE_LIST
            marker.scale.x = shape.width
            marker.pose.position = messages.point(origin)
            marker.points = [messages.point(end) for end in (ends - origin).tolist()]
        else:
            continue
        markers.append(marker)
        counts[shape.layer] += 1
    return MarkerArray(markers=markers)


class Display:
    def __init__(self, node: Node, topic: str) -> None:
        self._markers = node.create_publisher(MarkerArray, topic, 5)
        self._tf = None
        if find_spec("tf2_msgs"):  # wherever RViz is installed
            from tf2_msgs.msg import TFMessage

            self._tf = node.create_publisher(TFMessage, "/tf", 10)

    @property
    def watched(self) -> bool:
        return self._markers.get_subscription_count() > 0

    def show(self, shapes: list[Lines | Text], header: Header, focus: np.ndarray) -> None:
        """Also moves the frame that RViz's camera follows."""
        self._markers.publish(to_markers(shapes, header, focus))
        if self._tf:
            pose = messages.pose(poses.levelled(focus))
            place = Vector3(x=pose.position.x, y=pose.position.y, z=pose.position.z)
            transform = Transform(translation=place, rotation=pose.orientation)
            link = TransformStamped(header=header, child_frame_id=FOCUS_FRAME, transform=transform)
            self._tf.publish(self._tf.msg_type(transforms=[link]))
