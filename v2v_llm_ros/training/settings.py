"""What to train, on what, and for how long."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.settings import DEFAULT_MODEL


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    learning_rate: float
    validate_every: int
    weight_decay: float = 0.01
    seed: int = 0
    workers: int = 0
    bfloat16: bool = False


# `none` is the detector for every method that detects alone. The planner needs CoBEVT's weights.
FUSION_PARTS = ("none", "early", "attfuse", "v2xvit", "cobevt", "bev_planner")
# The shipped weights' schedules.
SCHEDULES = {
    "detector": Schedule(12000, 18, 5e-3, 2000, bfloat16=True),
    "far_field": Schedule(6000, 512, 5e-3, 1000),
    "adapter": Schedule(1500, 12, 1.5e-3, 250),
    "reader": Schedule(1400, 24, 1.5e-3, 200, bfloat16=True),
    "planner": Schedule(20000, 256, 2e-3, 2000),
    **dict.fromkeys(FUSION_PARTS[:-1], Schedule(640, 8, 3e-3, 160, bfloat16=True)),
    "bev_planner": Schedule(1500, 16, 5e-3, 150),
    "paper": Schedule(2000, 32, 2e-4, 500, weight_decay=0.0, bfloat16=True),
}
FINE_TUNING = 1 / 3  # of the steps and of the learning rate


@dataclass(frozen=True)
class TrainSettings:
    data: tuple[Path, ...] = ()
    """Dataset folders or labelled bags to fine-tune on. Without any, the simulator is used."""
    out: Path = Path("runs")
    """Folder for the weights, checkpoints and TensorBoard logs. The same command resumes it."""
    start: str = ""
    """Weights to start from: a file, `shipped` or `scratch`. Default: shipped with --data, else
    scratch.
    """
    detector: Path | None = None
    """The detector that sees the clips for the other parts, and that fusion starts from.
    Default: the shipped one."""
    preset: Literal["compact", "paper"] = "compact"
    """The layout of a detector trained from scratch."""
    base_model: str = DEFAULT_MODEL
    """The language model, on the Hugging Face hub or in a folder."""
    layers: int | None = None
    """How many of its layers to keep. 0 trains an adapter with no language model."""
    pretrained: bool = True
    """Start from the language model's pretrained weights."""
    earlier_frames: int = 0
    """Earlier frames in the paper model's prompt: 0 or 1."""
    clips: int | None = None
    """Simulated clips to generate, for the parts that do not draw new ones at each step."""
    steps: int | None = None
    """Optimiser steps."""
    batch: int | None = None
    """Samples a step, in each process."""
    learning_rate: float | None = None
    """The peak of a cosine schedule."""
    validate_every: int | None = None
    """Steps between validations. Each saves a checkpoint."""
    seed: int = 0
    """Fixes the data and the initial weights."""
    workers: int = 0
    """Extra processes that make data."""

    @property
    def start_from(self) -> str:
        return self.start or ("shipped" if self.data else "scratch")

    def schedule(self, kind: str) -> Schedule:
        usual = SCHEDULES[kind]
        if self.data and self.start_from != "scratch" and kind not in ("paper", *FUSION_PARTS):
            usual = replace(
                usual,
                steps=round(usual.steps * FINE_TUNING),
                learning_rate=usual.learning_rate * FINE_TUNING,
            )
        given = {field.name: getattr(self, field.name, None) for field in fields(Schedule)}
        schedule = replace(
            usual, **{name: value for name, value in given.items() if value is not None}
        )  # type: ignore[arg-type]
        if (
            min(schedule.steps, schedule.batch, schedule.learning_rate, schedule.validate_every)
            <= 0
            or min(self.seed, self.workers) < 0
        ):
            raise InputError(
                "steps, batch, learning rate and validate-every must be positive; seed and "
                "workers, 0 or more"
            )
        return schedule
