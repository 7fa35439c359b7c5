import os
import shutil
from importlib import metadata
from importlib.util import find_spec

PACKAGES = ("v2v_llm_ros", "torch", "transformers", "peft", "rosbags", "rclpy")
OPTIONAL = {"cupy": "the CUDA kernels", "launch_ros": "ros2 launch", "tf2_ros": "pose_source tf"}


def _installation() -> bool:
    from huggingface_hub import try_to_load_from_cache

    from v2v_llm_ros import devices, weight_files
    from v2v_llm_ros.errors import InputError
    from v2v_llm_ros.settings import DEFAULT_MODEL

    versions = {d.name.replace("-", "_"): d.version for d in metadata.distributions() if d.name}
    sound = True
    for name in PACKAGES:
        print(f"{name}: {versions.get(name, 'installed') if find_spec(name) else 'MISSING'}")
    for name, use in OPTIONAL.items():
        print(
            f"{name}: {'installed' if find_spec(name) else f'not installed; only {use} needs it'}"
        )
    print(
        f"rviz2: {shutil.which('rviz2') or 'not installed; `replay --video` shows the same view'}"
    )
    print(f"device: {devices.describe(devices.choose())}")
    for kind in ("detector", "far_field", "adapter", "reader", "planner"):
        path = weight_files.locate(kind, None)
        try:
            with weight_files.loading(path, kind):
                weight_files.read(path, kind)
            print(f"{kind} weights: {path}")
        except InputError as error:
            print(error)
            sound = False
    cached = try_to_load_from_cache(DEFAULT_MODEL, "model.safetensors")
    print(
        f"{DEFAULT_MODEL}: "
        f"{'cached' if cached else 'will be downloaded at the first start (270 MB)'}"
    )
    return sound


def _graph(seconds: float) -> bool:
    from diagnostic_msgs.msg import DiagnosticStatus

    from v2v_llm_ros.nodes.clients import client_node, gather_diagnostics

    print(
        "\n"
        + ", ".join(
            f"{key}={os.environ.get(key, 'unset')}"
            for key in ("ROS_DOMAIN_ID", "ROS_AUTOMATIC_DISCOVERY_RANGE")
        )
    )
    with client_node("doctor") as node:
        statuses = gather_diagnostics(node, seconds)
        published = {
            t: kinds for t, kinds in node.get_topic_names_and_types() if node.count_publishers(t)
        }
    for status in statuses:
        print(f"{status.name}: {status.message}")
        print(
            "  "
            + ", ".join(
                f"{v.key}: {v.value}"
                for v in status.values
                if v.key.endswith("second") or v.key.startswith(("age", "coalition"))
            )
        )
    healthy = all(status.level == DiagnosticStatus.OK for status in statuses)
    if not statuses:
        print("No node of this package is running in this domain.")
    elif not any(status.name.endswith("llm") for status in statuses):
        print("No LLM node is running, so nothing answers questions.")
    if not (statuses and healthy):
        for kind in ("PointCloud2", "Odometry", "PoseStamped", "Clock"):
            found = [topic for topic, kinds in published.items() if kinds[0].endswith(f"/{kind}")]
            print(f"{kind} is published on: {', '.join(found) or 'no topic'}")
    return healthy


def run(listen: float = 3.0) -> int:
    """Says what is installed, which device is used and, on a live graph, why nothing is arriving.

    Args:
        listen: Seconds to listen to the graph. 0 skips it.
    """
    sound = _installation()
    if not find_spec("rclpy") or not find_spec("v2v_llm_ros.msg"):
        print("ROS 2 or this package's messages are missing, so only the offline commands work.")
        return 1
    return int(not ((not listen or _graph(listen)) and sound))
