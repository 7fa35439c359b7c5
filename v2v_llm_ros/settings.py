"""Every setting of the nodes, defined once. ROS parameters and config files derive from these."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from v2v_llm_ros import limits
from v2v_llm_ros.errors import InputError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LINK_RATE = 1.6  # Mbit/s, as in deployed C-V2X
ModelT = TypeVar("ModelT", bound=BaseModel)


def _checked_name(name: str) -> str:
    if not limits.NAME.fullmatch(name):
        raise ValueError(
            f"a name starts with a letter, and has up to {limits.MAX_NAME} letters, digits "
            "and single underscores"
        )
    return name


def _six(values: tuple[float, ...]) -> tuple[float, ...]:
    if len(values) not in (0, 6):
        raise ValueError("give six numbers: x, y, z in metres, then roll, pitch, yaw in radians")
    if any(abs(angle) > 6.3 for angle in values[3:]):
        raise ValueError("roll, pitch and yaw are in radians, not degrees")
    return values


AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Name = Annotated[str, AfterValidator(_checked_name)]
Fusion = Literal["none", "early", "late", "attfuse", "v2xvit", "cobevt", "llm"]
Power = Annotated[float, Field(ge=1e-12, le=1e12)]
Share = Annotated[float, Field(ge=0, le=1)]
Exponent = Annotated[float, Field(ge=0, le=10)]
Placement = Annotated[tuple[float, ...], AfterValidator(_six)]


class Strict(BaseModel):
    """Keys may come in any case. An unknown key is an error, and an empty one is left out."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _tidy_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {
            str(key).strip().lower(): value for key, value in given.items() if value is not None
        }


def validated(model: type[ModelT], given: Any, where: str) -> ModelT:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = ".".join(map(str, first["loc"]))
        problem = (
            "is not a known key"
            if first["type"] == "extra_forbidden"
            else f"is wrong: {first['msg']}"
        )
        raise InputError(f"{where}: {f'`{key}`' if key else 'the content'} {problem}") from error


class ComputeSettings(Strict):
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    """Where the model runs. auto takes a GPU when PyTorch sees one."""
    threads: int = Field(default=0, ge=0, le=256)
    """CPU threads for the model. 0: PyTorch's choice or, in a replay, an equal share."""


class FleetSettings(Strict):
    map_frame: str = Field(default="map", min_length=1, max_length=limits.MAX_NAME)
    """The frame that all agents share."""


class VehicleSettings(ComputeSettings, FleetSettings):
    name: Name = "ego"
    """The agent's name, unique in the fleet. Its topics are under it."""
    role: Annotated[Literal["planner", "helper", "roadside"], AnyCase] = "planner"
    """A planner always sends and gets plans. A helper or a roadside unit only lends its view."""
    detector_weights: str = ""
    """A file from `v2v-llm train detector`, or an official net_epoch60.pth. Empty: the shipped one.
    """
    message: Annotated[Literal["compact", "paper", "cloud"], AnyCase] = "compact"
    """compact fits one radio packet. paper adds the head maps that the paper's model needs, and
    cloud the points that early fusion does.
    """
    points_topic: str = ""
    """The PointCloud2 topic. Empty: <name>/points."""
    pose_source: Annotated[Literal["odometry", "pose", "tf", "fixed"], AnyCase] = "odometry"
    """Where poses come from: Odometry, PoseStamped, TF, or fixed_pose."""
    pose_topic: str = ""
    """The Odometry or PoseStamped topic. Empty: <name>/odom."""
    fixed_pose: Placement = ()
    """A fixed sensor's x, y, z, roll, pitch, yaw in the map. Giving it makes the agent a roadside
    unit.
    """
    mount: Placement = ()
    """The LiDAR's x, y, z, roll, pitch, yaw in the frame that the poses describe. Empty: that
    frame.
    """
    base_frame: str = ""
    """With TF, the vehicle's frame: x forward, z up. Empty: the cloud's frame."""
    intensity_max: float = Field(default=0.0, ge=0, le=1e9)
    """The intensity of a full return. 0 takes 1, 255 or 65535 from the data."""
    link_rate: float = Field(default=LINK_RATE, gt=0, le=1e6)
    """Mbit/s of this agent's radio, which its beacons state."""
    fallback_after: float = Field(default=0.24, ge=0, le=60)
    """Seconds with no plan from the LLM node before the vehicle plans for itself. 0: never."""

    @model_validator(mode="before")
    @classmethod
    def _fixed_means_roadside(cls, given: Any) -> Any:
        tidy = Strict._tidy_keys(given)  # type: ignore[operator]
        if isinstance(tidy, dict) and tidy.get("fixed_pose"):
            return {**tidy, "pose_source": "fixed", "role": "roadside"}
        return given

    @model_validator(mode="after")
    def _fixed_needs_pose(self) -> "VehicleSettings":
        if self.pose_source == "fixed" and not self.fixed_pose:
            raise ValueError("pose_source fixed needs fixed_pose")
        return self


class AnswererSettings(ComputeSettings):
    answerer: Annotated[Literal["compact", "paper", "geometry"], AnyCase] = "compact"
    """compact is the LLM with the grounded head; paper spells its answers; geometry is the
    baseline.
    """
    adapter_weights: str = ""
    """A file from `v2v-llm train adapter`. Empty: the shipped one."""
    reader_weights: str = ""
    """A file from `v2v-llm train reader`. Empty: the shipped one."""
    planner_weights: str = ""
    """A file from `v2v-llm train planner`. Empty: the shipped one."""
    paper_weights: str = ""
    """For answerer paper: a file from `v2v-llm train paper`, or the authors' checkpoint folder."""
    base_model: str = ""
    """A hub name or a folder that holds the language model. Empty: the one the weights name."""
    safety_check: bool = True
    """Check every plan by geometry, and repair it or stop."""
    max_age: float = Field(default=limits.MAX_AGE, ge=0.05, le=10)
    """Seconds after which an agent's features are stale and left out."""


class ModelSettings(AnswererSettings):
    fusion: Annotated[Fusion, AnyCase] = "llm"
    """How the agents' views are combined. The others are the paper's baselines; all but none and
    late need the vehicles' message to be cloud.
    """
    fusion_weights: str = ""
    """A folder from `v2v-llm train fusion`. Empty: the shipped one."""

    @property
    def message(self) -> str:
        """What the vehicles must send."""
        if self.fusion in ("none", "late", "llm"):
            return "paper" if self.answerer == "paper" else "compact"
        return "cloud"

    @model_validator(mode="after")
    def _paper_fuses_for_itself(self) -> "ModelSettings":
        if self.answerer == "paper" and self.fusion not in ("llm", "none"):
            raise ValueError("the paper's answerer needs fusion to be llm or none")
        return self


class CoalitionSettings(Strict):
    coalition_size: int = Field(default=2, ge=0, le=limits.MAX_AGENTS)
    """Helpers that send features for each planner. 0: all of them."""
    p_max: Power = 1.0
    """The most transmit power for one member, in watts."""
    p_total: Power = 1.5
    """The most for one coalition's members together."""
    link_c: float = Field(default=1e-5, ge=0, le=1e6)
    """A message gets through with probability exp(-link_c * metres ** link_eta / watts)."""
    link_eta: Exponent = 2.0
    """The path-loss exponent."""
    link_delay: float = Field(default=0.01, ge=0, le=10)
    """Seconds that an emulated link adds to each message's airtime."""
    w_diversity: Share = 0.7
    """The weight of coverage in a coalition's value. The rest is the network's."""
    w_throughput: Share = 0.5
    """The weight of throughput in the network's score. The rest is energy's."""

    def path_loss(self, distance: Any) -> Any:
        return self.link_c * distance**self.link_eta


class AdviceSettings(Strict):
    advice_model: str = ""
    """The chat model: a hub name or a folder or, with advice_url, the server's name for it. Empty:
    the compact answerer's base model.
    """
    advice_url: str = Field(default="", pattern=r"^(https?://[^\s@]+)?$")
    """An OpenAI-compatible server, such as http://localhost:11434/v1. Empty: run the model here."""
    advice_timeout: float = Field(default=5.0, ge=0, le=600)
    """Seconds to wait for the chat model before the rules answer alone. 0: never ask it."""


class LlmSettings(AdviceSettings, CoalitionSettings, ModelSettings, FleetSettings):
    emulate_link: bool = False
    """Pass what arrives through an emulated radio, with loss, rate and delay."""
    serve: str = ""
    """Decentralised mode: plan only for this vehicle, with the services under its name."""
    gather_time: float = Field(default=0.04, ge=0, le=1)
    """Seconds to wait for the other agents' features of the same sweep before planning."""


class Config(Strict):
    """A config file: settings for the LLM node, for every vehicle, and for single vehicles."""

    llm: dict[str, Any] = {}
    vehicle: dict[str, Any] = {}
    vehicles: dict[Name, dict[str, Any] | None] = {}

    def for_llm(self, **found: Any) -> LlmSettings:
        """`found` holds what was worked out from a bag, which the file overrides."""
        return validated(LlmSettings, {**found, **self.llm}, "llm")

    def for_vehicle(self, name: str, **found: Any) -> VehicleSettings:
        found = {"message": self.for_llm().message, **found}
        given = {**found, **self.vehicle, **(self.vehicles.get(name) or {}), "name": name}
        return validated(VehicleSettings, given, f"vehicle {name}")


def read_config(path: Path | str | None) -> Config:
    if not path:
        return Config()
    try:
        config = validated(
            Config, yaml.safe_load(Path(path).expanduser().read_bytes()) or {}, str(path)
        )
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot read the config file {path}: {error}") from error
    validated(LlmSettings, config.llm, f"{path}, under llm")
    for name in config.vehicles or ["ego"]:
        config.for_vehicle(name)
    return config


class PlayerSettings(Strict):
    bag: str
    """A rosbag2 folder, or an .mcap, .db3 or ROS 1 .bag file."""
    config: str = ""
    """A config file; config/v2v_llm.yaml shows its keys."""
    fixed_pose: Placement = ()
    """For a bag with one fixed sensor and no poses: its x, y, z, roll, pitch, yaw in the map."""
    detector_weights: str = ""
    """Every vehicle's detector, such as an official net_epoch60.pth. Empty: the shipped one."""
    fusion: Annotated[Literal[Fusion, ""], AnyCase] = ""
    """How the agents' views are combined. Empty: as the config file says, or else llm."""
    rate: float = Field(default=1.0, gt=0, le=100)
    """Speed of playback."""
    lock_step: bool = False
    """Wait for each frame's results before the next, so that none is dropped on a slow machine."""
    loop: bool = False
    """Start again at the end."""
    offset: float = Field(default=0.0, ge=0, le=1e6)
    """Seconds to skip at the start."""
    duration: float = Field(default=0.0, ge=0, le=1e6)
    """Seconds to play in all. 0: to the end."""
    record: str = ""
    """A new bag for the features, trajectories and markers."""
    video: str = ""
    """A .gif or .mp4 file for the bird's-eye view."""

    def load_config(self) -> Config:
        """The config file, with this run's own choices on top."""
        config = read_config(self.config)
        chosen = {name: getattr(self, name) for name in ("fixed_pose", "detector_weights")}
        vehicle = config.vehicle | {name: value for name, value in chosen.items() if value}
        llm = config.llm | ({"fusion": self.fusion} if self.fusion else {})
        return config.model_copy(update={"vehicle": vehicle, "llm": llm})


class DemoSettings(PlayerSettings):
    report: str = ""
    """A file for the run's figures, as JSON."""
