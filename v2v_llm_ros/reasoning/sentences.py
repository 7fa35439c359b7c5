"""Renders the sentence around an answer's points. Every number in it comes from the data."""

from v2v_llm_ros.fusion.viewpoint import Viewpoint
from v2v_llm_ros.geometry.boxes import PEDESTRIAN
from v2v_llm_ros.planning.safety import Checked, Safety
from v2v_llm_ros.reasoning.queries import Kind, Query, format_path, format_point
from v2v_llm_ros.reasoning.regions import TRUCK_LENGTH, Search

DECLINED = (
    "I cannot answer that. I can say what is at a location, behind an object, in a direction or "
    "near your path, and suggest a trajectory."
)
_PLAN_NOTES = {
    Safety.REPAIRED: " The safety check changed it.",
    Safety.STOP: " It is a controlled stop: no other plan passed the safety check.",
}


def _noun(view: Viewpoint, index: int) -> str:
    if view.objects.classes[index] == PEDESTRIAN:
        return "pedestrian"
    return "truck" if view.objects.boxes[index, 3] > TRUCK_LENGTH else "car"


def _names(view: Viewpoint, names: list[str]) -> str:
    spoken = ["you" if name == view.agent.name else name for name in names]
    return " and ".join(filter(None, (", ".join(spoken[:-1]), *spoken[-1:])))


def _where(view: Viewpoint, query: Query, search: Search) -> str:
    if search.reference:
        index, box = search.reference
        return f"behind the {_noun(view, index)} at {format_point(box)}"
    if query.kind == Kind.AT and query.point is not None:
        return f"at {format_point(query.point)}"
    return f"to your {query.direction}" if query.kind == Kind.TOWARDS else "near your path"


def _object(view: Viewpoint, index: int, confidence: float) -> str:
    named = f"a {_noun(view, index)} at {format_point(view.objects.boxes[index])}"
    if view.is_asker[index]:
        return f"{named}: that is you"
    witnesses = view.seen_by(index)
    hidden = "" if view.agent.name in witnesses else ", not by you"
    return f"{named}, seen by {_names(view, witnesses)}{hidden} ({min(confidence, 0.99):.0%} sure)"


def found(
    view: Viewpoint, query: Query, search: Search, objects: list[int], confidences: list[float]
) -> str:
    listed = "; and ".join(_object(view, *pair) for pair in zip(objects, confidences, strict=True))
    where = "" if query.kind == Kind.AT else f"{_where(view, query, search)} "
    return f"Yes, {where}there is {listed}."


def denied(view: Viewpoint, query: Query, search: Search, watchers: list[str]) -> str:
    """`watchers` between them see the whole region to be free; without any, it may be hidden."""
    where = _where(view, query, search)
    if watchers:
        return f"No. There is nothing {where}: {_names(view, watchers)} can see that it is clear."
    if view.scene.mapped:
        return (
            f"Nothing is detected {where}, but nobody has a full view there: it may not be clear."
        )
    return f"Nothing is detected {where}. The data does not say whether anyone can see there."


def no_reference(query: Query) -> str:
    where = f" to your {query.direction}" if query.direction else ""
    where = where if query.point is None else f" at {format_point(query.point)}"
    return f"No {query.subject} is detected{where}, so I cannot say what is behind it."


def planned(view: Viewpoint, plan: Checked) -> str:
    if view.agent.source.motion is None:
        return "Your speed is not known from one pose, so the only plan is to stop."
    return (
        "The suggested trajectory is "
        f"{format_path(plan.waypoints)}.{_PLAN_NOTES.get(plan.safety, '')}"
    )
