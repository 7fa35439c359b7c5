"""What the bird's-eye view shows, as lines and text in the map frame."""

from typing import NamedTuple

import numpy as np

from v2v_llm_ros.fusion.viewpoint import Viewpoint
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import corners, unit_vectors

Colour = tuple[float, float, float]
SHOWN_FROM = 0.45  # probability of being real
# Each layer's meaning and colour. They differ in lightness too, for colour-blind readers.
LAYERS: dict[str, tuple[str, Colour]] = {
    "connected": ("connected", (1.0, 1.0, 1.0)),
    "own": ("seen only by {focus}", (0.3, 0.6, 1.0)),
    "shared": ("seen by both", (0.3, 0.8, 0.6)),
    "hidden": ("hidden from {focus}", (1.0, 0.3, 0.2)),
    "plan": ("plan, next 3 s", (1.0, 0.85, 0.2)),
    "coalition": ("link", (0.65, 0.55, 1.0)),
    "answer": ("answer", (1.0, 0.55, 1.0)),
}
CAPTION = "caption"


class Lines(NamedTuple):
    layer: str
    segments: np.ndarray  # (N, 2, 3)
    width: float


class Text(NamedTuple):
    layer: str
    text: str
    pose: np.ndarray


class Exchange(NamedTuple):
    """The last question and its answer."""

    asker: str
    question: str
    answer: str
    places: np.ndarray  # (N, 3) in the map


def _loops(outlines: np.ndarray) -> np.ndarray:
    """(N, K, 3) closed outlines as segments."""
    return np.stack([outlines, np.roll(outlines, -1, axis=1)], axis=2).reshape(-1, 2, 3)


def _rings(places: np.ndarray, radius: float) -> np.ndarray:
    ring = np.pad(unit_vectors(np.arange(12) * np.pi / 6) * radius, ((0, 0), (0, 1)))
    return _loops(places[:, None] + ring)


def draw(
    view: Viewpoint,
    plans: list[np.ndarray],
    links: list[tuple[str, str]],
    exchange: Exchange | None,
) -> list[Lines | Text]:
    """`plans` are (7, 3) polylines, and `links` join planners to their members.

    The first text is the name of the vehicle in focus.
    """
    scene, real = view.scene, view.objects.real > SHOWN_FROM
    seen = scene.mean_scores > 0
    mine = seen[:, scene.index(view.agent.name)]
    others, strangers = seen.sum(axis=1) > mine, real & ~scene.connected & ~view.is_asker
    heights = np.broadcast_to(scene.boxes[:, None, 2:3], (len(real), 4, 1))
    outlines = np.concatenate([corners(scene.boxes), heights], axis=2)
    groups = {
        "connected": scene.connected,
        "own": strangers & mine & ~others,
        "shared": strangers & mine & others,
        "hidden": strangers & ~mine,
    }
    shapes: list[Lines | Text] = [
        Lines(layer, _loops(outlines[chosen]), 0.3 if layer == "hidden" else 0.15)
        for layer, chosen in groups.items()
    ]
    segments = [np.stack([plan[:-1], plan[1:]], axis=1) for plan in plans]
    ends = _rings(np.reshape([plan[-1] for plan in plans], (-1, 3)), 0.3)
    shapes.append(Lines("plan", np.concatenate([*segments, ends]), 0.35))
    shapes.append(
        Lines("answer", _rings(exchange.places if exchange else np.empty((0, 3)), 1.8), 0.2)
    )
    places = {agent.name: agent.pose[:3, 3] for agent in scene.agents if agent.pose is not None}
    joined = np.reshape(
        [[places[a], places[b]] for a, b in links if {a, b} <= places.keys()], (-1, 2, 3)
    )
    shapes.append(Lines("coalition", np.concatenate([joined, _rings(joined[:, 1], 3.2)]), 0.12))
    for agent in sorted(scene.agents, key=lambda agent: agent is not view.agent):
        if agent.pose is not None:
            shapes.append(
                Text("name", agent.name, agent.pose @ poses.from_euler([0, 0, 1, 0, 0, 0]))
            )
    if exchange:
        caption = f"{exchange.asker}: {exchange.question}\n{exchange.answer}"
        shapes.append(Text(CAPTION, caption, view.pose @ poses.from_euler([8, -18, 4, 0, 0, 0])))
    return shapes
