"""One vehicle's node: `ros2 launch v2v_llm_ros vehicle.launch.py name:=car1`."""

from v2v_llm_ros.nodes import launching
from v2v_llm_ros.nodes.graph import vehicle_spec
from v2v_llm_ros.settings import VehicleSettings, read_config, validated


def build(given, extra):
    name = given.get("name", VehicleSettings().name)
    saved = read_config(extra["config"]).for_vehicle(name).model_dump(exclude_unset=True)
    settings = validated(VehicleSettings, saved | given, "launch arguments")
    return [launching.node(vehicle_spec(settings, launching.switch(extra["use_sim_time"])))]


def generate_launch_description():
    return launching.description(VehicleSettings, launching.NODE_ARGUMENTS, build)
