"""A bag through the whole graph: `ros2 launch v2v_llm_ros replay.launch.py bag:=PATH`."""

from v2v_llm_ros.nodes import launching
from v2v_llm_ros.nodes.graph import LOCAL_ONLY, replay_graph
from v2v_llm_ros.settings import PlayerSettings, validated

EXTRA = {"rviz": launching.RVIZ, "network": ("false", "Let other hosts discover the graph.")}


def build(given, extra):
    graph = replay_graph(validated(PlayerSettings, given, "launch arguments"))
    environment = {} if launching.switch(extra["network"]) else LOCAL_ONLY
    return launching.actions(graph, launching.switch(extra["rviz"]), environment)


def generate_launch_description():
    return launching.description(PlayerSettings, EXTRA, build)
