from pathlib import Path
from typing import Literal

from tyro.conf import Positional

Storage = Literal["mcap", "sqlite"]
Distribution = Literal["jazzy", "humble"]


def run(
    source: Positional[Path],
    out: Positional[Path],
    storage: Storage = "mcap",
    ros: Distribution = "jazzy",
) -> None:
    """Turns V2V4Real, OPV2V, V2XSet or V2X-Real into rosbag2, with odometry, /tf and labels.

    Args:
        source: One clip's folder, or a split.
        out: The new bag; for a split, a folder that gets a bag for each clip.
        storage: The bag's storage.
        ros: The oldest ROS 2 that must read it. humble means SQLite with the older metadata.
    """
    import logging

    from tqdm import tqdm

    from v2v_llm_ros.datasets.bag_writer import write_frames
    from v2v_llm_ros.datasets.catalogue import find_clips
    from v2v_llm_ros.errors import InputError

    clips = find_clips(source)
    if len({clip.name for clip in clips}) < len(clips):
        raise InputError(f"{source} has two clips of one name; convert one split at a time")
    one = len(clips) == 1 and clips[0].name == source.resolve().name
    for clip in clips:
        path = out if one else out / clip.name
        if not one and (path / "metadata.yaml").exists():
            logging.getLogger(__name__).info("kept %s, which exists already", path)
        else:
            write_frames(
                path,
                tqdm(clip.frames, clip.name[-40:], unit=" frames"),
                "humble" if ros == "humble" else storage,
            )
        print(path)
