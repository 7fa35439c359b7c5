"""The demo's graph, with RViz: `ros2 launch v2v_llm_ros demo.launch.py`."""

from v2v_llm_ros.nodes import launching
from v2v_llm_ros.nodes.demo_graph import demo_graph
from v2v_llm_ros.nodes.graph import LOCAL_ONLY

EXTRA = {"rviz": launching.RVIZ, "duration": ("0", "Seconds to run. 0: until Ctrl-C.")}


def build(_, extra):
    graph = demo_graph(launching.scratch_folder(), duration=extra["duration"])
    return launching.actions(graph, launching.switch(extra["rviz"]), LOCAL_ONLY)


def generate_launch_description():
    return launching.description(None, EXTRA, build)
