"""The LLM node: `ros2 launch v2v_llm_ros llm.launch.py`."""

from v2v_llm_ros.nodes import launching
from v2v_llm_ros.nodes.graph import llm_spec
from v2v_llm_ros.settings import LlmSettings, read_config, validated


def build(given, extra):
    settings = validated(LlmSettings, read_config(extra["config"]).llm | given, "launch arguments")
    return [launching.node(llm_spec(settings, launching.switch(extra["use_sim_time"])))]


def generate_launch_description():
    return launching.description(LlmSettings, launching.NODE_ARGUMENTS, build)
