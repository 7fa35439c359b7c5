"""Settings of the whole process, which a command or a node makes as it starts."""

import atexit
import gc
import os

from v2v_llm_ros.resources import share_folder


def allow_large_clouds() -> None:
    """For a process that publishes clouds, before it starts ROS. A profile of the user's stands."""
    profile = share_folder() / "config" / "large_clouds.xml"
    os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(profile))


def tune_process() -> None:
    """For a command or a node, before the libraries are imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on small arrays
    gc.set_threshold(50_000)  # or else all that the imports make is scanned again and again
    atexit.register(gc.freeze)  # and again at exit
