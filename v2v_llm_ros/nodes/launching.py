"""Turns a graph into `ros2 launch` actions. The launch files only choose the graph."""

import atexit
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from launch.actions import (
    DeclareLaunchArgument,
    LogInfo,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
)
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from pydantic import BaseModel, TypeAdapter

from launch import LaunchContext, LaunchDescription
from v2v_llm_ros.nodes.graph import Graph, NodeSpec
from v2v_llm_ros.view.rviz import rviz_config

Arguments = dict[str, Any]
RVIZ = ("true", "Start RViz with the shipped view.")
NODE_ARGUMENTS = {
    "config": (
        "",
        "A config file; config/v2v_llm.yaml shows its keys. Launch arguments override it.",
    ),
    "use_sim_time": ("false", "Follow /clock, as under `ros2 bag play --clock`."),
}


def scratch_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="v2v_llm_")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def switch(text: str) -> bool:
    return TypeAdapter(bool).validate_python(text)


def node(spec: NodeSpec, ends_all: bool = False) -> Node:
    parameters = {
        key: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for key, value in spec.parameters.items()
    }
    return Node(
        package="v2v_llm_ros",
        executable=spec.executable,
        name=spec.name,
        namespace=spec.namespace.strip("/") or None,
        parameters=[parameters],
        output="screen",
        on_exit=Shutdown() if ends_all else None,
    )


def actions(graph: Graph, rviz: bool, environment: dict[str, str]) -> list[Any]:
    """When the bag ends or a node fails, the launch ends."""
    started = [
        *(SetEnvironmentVariable(*pair) for pair in environment.items()),
        *(node(spec, True) for spec in graph.nodes),
    ]
    if rviz and not shutil.which("rviz2"):
        started.append(LogInfo(msg="rviz2 is not installed, so the graph runs without it"))
    elif rviz:
        config = scratch_folder() / "view.rviz"
        config.write_text(yaml.safe_dump(rviz_config(graph.vehicles, graph.map_frame)))
        started.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=["-d", str(config)],
                parameters=[{"use_sim_time": True}],
            )
        )
    return started


def description(
    settings: type[BaseModel] | None,
    extra: dict[str, tuple[str, str]],
    build: Callable[[Arguments, Arguments], list[Any]],
) -> LaunchDescription:
    """Every field of `settings` is a launch argument, as is each of `extra`: a default and its
    help.

    `build` gets the settings that were given, and the extra arguments.
    """
    fields = settings.model_fields if settings else {}

    def started(context: LaunchContext) -> list[Any]:
        values = context.launch_configurations
        given = {key: values[key] for key in fields if values[key]}
        for key in given.keys() & {"mount", "fixed_pose"}:
            given[key] = given[key].strip("[]() ").replace(",", " ").split()
        return build(given, {key: values[key] for key in extra})

    declared = {**{key: ("", field.description) for key, field in fields.items()}, **extra}
    arguments = [
        DeclareLaunchArgument(key, default_value=default, description=text)
        for key, (default, text) in declared.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=started)])
