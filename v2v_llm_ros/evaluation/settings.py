"""The switches of an evaluation."""

from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from v2v_llm_ros.errors import InputError


@dataclass(frozen=True)
class DataSettings:
    data: Positional[tuple[Path, ...]] = ()
    """Dataset folders or labelled bags. Without any, clips are simulated."""
    detector_weights: str = ""
    """The detector for data with clouds. Empty: the shipped one."""
    label_errors: bool = True
    """Where labels stand in for detections, add a real detector's misses and false alarms."""
    clips: int = 12
    """Simulated clips."""
    seconds: float = 6.0
    """The length of each."""
    vehicles: int = 2
    """Connected vehicles in each."""
    seed: int = 0
    """The first clip's seed. Training never uses these."""

    @property
    def seeds(self) -> range:
        if not (0 <= self.seed < 2**31 and self.clips > 0 and self.seconds >= 0.1):
            raise InputError("the seed is from 0 to 2**31, and there is at least one clip of 0.1 s")
        return range(self.seed, self.seed + self.clips)


@dataclass(frozen=True)
class Ablation:
    """What the central node is given."""

    helpers: bool = True
    """Use the other agents' features; without them, each asker is alone."""
    scene_maps: bool = True
    """Use free space and objectness peaks; without them, objects only."""
    boxes: bool = True
    """Use the boxes' sizes and headings; without them, every object is only a peak of the scene
    map.
    """
    tracking: bool = True
    """Use earlier frames."""
    own_motion: bool = True
    """Give the planner the vehicle's speed and turn rate; without them, the clip's mean speed."""
    quantised: bool = True
    """Pass features through the wire encoding."""
    link: bool = False
    """Pass the others' features through the emulated radio, at its default settings."""
    delay: float = 0.0
    """Seconds by which the features of everyone but the ego arrive late."""
    pose_noise: float = 0.0
    """Standard deviation, in metres, of the noise added to their x and y in each frame."""
