"""What can be asked, and what comes back. Places are in the asker's frame."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from v2v_llm_ros import limits
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.planning.pilot import Intent
from v2v_llm_ros.planning.safety import Safety

# The bearing of each direction's middle, in degrees. Each spans 60.
DIRECTIONS = {
    "front": 0, "front left": 60, "back left": 120,
    "back": 180, "back right": -120, "front right": -60,
}  # fmt: skip
SIDES = {**DIRECTIONS, "left": 90, "right": -90}
SUBJECTS = ("object", "car", "truck", "pedestrian")
COMMANDS = ("left", "right", "straight", "stop")


class Kind(StrEnum):
    AT = "at"  # Q1
    BEHIND = "behind"  # Q2 with a point; Q3 with a direction or a subject
    TOWARDS = "towards"  # the nearest object in a direction
    NOTABLE = "notable"  # Q4
    PLAN = "plan"  # Q5


@dataclass(frozen=True, eq=False)
class Query:
    kind: Kind
    point: np.ndarray | None = None  # (2,): the place, the reference object or the goal
    direction: str | None = None
    subject: str = "object"
    path: np.ndarray | None = None  # (N, 2): the waypoints of Q4, or the route of a plan
    command: str | None = None
    speed: float | None = None  # m/s to cruise at along a route

    def __post_init__(self) -> None:
        for places in (self.point, self.path):
            if places is not None and not (np.abs(places) <= limits.MAX_COORDINATE).all():
                raise InputError(
                    f"coordinates must be finite and within {limits.MAX_COORDINATE:g} m"
                )
        if self.path is not None and not 0 < len(self.path) <= limits.MAX_WAYPOINTS:
            raise InputError(f"a path has 1 to {limits.MAX_WAYPOINTS} points, not {len(self.path)}")
        for value, choices in (
            (self.direction, SIDES),
            (self.subject, SUBJECTS),
            (self.command, COMMANDS),
        ):
            if value is not None and value not in choices:
                raise InputError(f"{value[:40]!r} is not one of: {', '.join(choices)}")
        if self.speed is not None and not 0 < self.speed <= 70:
            raise InputError("a cruising speed is above 0 and at most 70 m/s")
        if self.kind == Kind.AT and self.point is None:
            raise InputError("the question needs one location, such as [10.0, -2.5]")
        if self.kind == Kind.TOWARDS and self.direction is None:
            raise InputError(f"the question needs a direction: {', '.join(SIDES)}")
        if self.kind == Kind.PLAN and self.point is not None and self.point[0] <= 0:
            raise InputError("a goal must lie ahead of the vehicle")

    @property
    def needs_plan(self) -> bool:
        """Q4 with no path of its own is asked of the vehicle's plan."""
        return self.kind == Kind.PLAN or (self.kind == Kind.NOTABLE and self.path is None)

    @property
    def intent(self) -> Intent:
        return (
            Intent(self.point, self.path, self.command, self.speed)
            if self.kind == Kind.PLAN
            else Intent()
        )


class Status(StrEnum):
    OK = "ok"
    DECLINED = "declined"  # not a question that this system can answer
    INVALID = "invalid"  # malformed, or past a limit
    UNKNOWN_VEHICLE = "unknown_vehicle"
    STALE = "stale"  # no fresh data of the asker's own
    NO_POSE = "no_pose"  # planning needs the asker's poses
    BUSY = "busy"


@dataclass
class Answer:
    status: Status
    text: str
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # objects, or a plan
    seen_by: list[list[str]] = field(default_factory=list)  # for each object
    confidences: list[float] = field(default_factory=list)  # for each object
    clear: bool = False  # a denial that someone's view of free space backs up
    safety: Safety | None = None  # of a plan
    data_age: dict[str, float] = field(default_factory=dict)  # seconds, for each sender used

    def as_json(self) -> dict[str, object]:
        return {
            **vars(self),
            "points": self.points.round(3).tolist(),
            "confidences": [round(sure, 3) for sure in self.confidences],
            "data_age": {name: round(age, 3) for name, age in self.data_age.items()},
        }


def format_point(point: np.ndarray) -> str:
    return f"[{round(point[0], 1) + 0:.1f}, {round(point[1], 1) + 0:.1f}]"


def format_path(points: np.ndarray) -> str:
    return "[" + ", ".join(f"({x:.1f},{y:.1f})" for x, y in (points.round(1) + 0).tolist()) + "]"


def question_text(query: Query) -> str:
    """The benchmark's wording of Q1 to Q5."""
    if query.kind == Kind.PLAN:
        return "What is the suggested future trajectory to avoid collision with nearby objects?"
    if query.kind == Kind.NOTABLE:
        planned = (
            ""
            if query.path is None
            else f" if my planned future trajectory is {format_path(query.path)}"
        )
        return f"Is there anything I need to be aware of{planned}?"
    if query.kind == Kind.TOWARDS:
        return f"Is there anything to my {query.direction}?"
    if query.point is None:
        return (
            "Is there anything behind the "
            f"{' '.join(filter(None, (query.direction, query.subject)))}?"
        )
    place = "at the location" if query.kind == Kind.AT else "behind the object at"
    return f"Is there anything {place} {format_point(query.point)}?"
