"""Renders recorded markers and clouds to a GIF or a video, with no ROS and no screen."""

import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imageio
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from tqdm import tqdm

from v2v_llm_ros.datasets.bag_reader import Bag
from v2v_llm_ros.datasets.clouds import view_message
from v2v_llm_ros.datasets.message_fields import CLOUD, MARKERS, pose_of, seconds
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.view.picture import CAPTION, LAYERS

WIDTH, HEIGHT, TOP, BOTTOM = 960, 576, 32, 80
PIXELS_PER_METRE = 9.5
FOCUS_AT = (0.33 * WIDTH, (TOP + HEIGHT - BOTTOM) / 2)
BACKGROUND, PANEL, INK = (14, 17, 23), (30, 35, 45), (230, 233, 238)
OWN_POINTS, OTHER_POINTS = (120, 135, 160), (135, 100, 70)
FRAMES_PER_SECOND = 10
MAX_GIF_FRAMES = 600  # a GIF is built in memory


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in (".gif", ".mp4"):
        raise InputError(f"{path} must end in .gif or .mp4")
    if not path.absolute().parent.is_dir():
        raise InputError(f"the folder of {path} does not exist")


def _ink(colour: Any) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colour)


def _panels(pen: ImageDraw.ImageDraw, focus: str, elapsed: float, caption: str) -> None:
    small, large = ImageFont.load_default(13), ImageFont.load_default(16)
    pen.rectangle((0, 0, WIDTH, TOP), PANEL)
    pen.rectangle((0, HEIGHT - BOTTOM, WIDTH, HEIGHT), PANEL)
    x = 12.0
    for meaning, colour in LAYERS.values():
        label = meaning.format(focus=focus)
        pen.rectangle((x, 11, x + 14, 21), outline=_ink(colour), width=2)
        pen.text((x + 20, TOP / 2), label, INK, small, "lm")
        x += 42 + small.getlength(label)
    pen.text((WIDTH - 12, TOP / 2), f"{elapsed:.1f} s", INK, small, "rm")
    y = HEIGHT - BOTTOM - 14
    pen.line((16, y, 16 + 10 * PIXELS_PER_METRE, y), INK, 2)
    pen.text((16, y - 4), "10 m", INK, small, "lb")
    question, _, answer = caption.partition("\n")
    pen.text(
        (12, HEIGHT - BOTTOM + 8), textwrap.shorten(question, 120), _ink(LAYERS["answer"][1]), large
    )
    pen.text((12, HEIGHT - BOTTOM + 31), textwrap.fill(answer, 120, max_lines=2), INK, large)


def _frame(markers: list[Any], clouds: dict[str, np.ndarray], elapsed: float) -> Image.Image:
    """The vehicle in focus is at a fixed place, heading right."""
    names = [marker for marker in markers if marker.ns == "name"]
    from_map = poses.inverse(poses.levelled(pose_of(names[0])))

    def pixels(places: np.ndarray) -> np.ndarray:
        return (
            poses.move_points(from_map, places)[:, :2] * (PIXELS_PER_METRE, -PIXELS_PER_METRE)
            + FOCUS_AT
        )

    canvas = np.full((HEIGHT, WIDTH, 3), BACKGROUND, np.uint8)
    for marker in reversed(names):
        x, y = pixels(clouds.get(marker.text, np.empty((0, 3)))).astype(int).T
        inside = (x >= 0) & (x < WIDTH) & (y >= 0) & (y < HEIGHT)
        canvas[y[inside], x[inside]] = OWN_POINTS if marker is names[0] else OTHER_POINTS
    image = Image.fromarray(canvas)
    pen = ImageDraw.Draw(image)
    for marker in markers:
        if marker.points:
            ends = pixels(
                np.array([(p.x, p.y, p.z) for p in marker.points]) + pose_of(marker)[:3, 3]
            )
            for segment in ends.reshape(-1, 4).tolist():
                pen.line(segment, _ink(LAYERS[marker.ns][1]), 2 + (marker.scale.x > 0.25))
    for marker in names:
        x, y = pixels(pose_of(marker)[None, :3, 3])[0]
        pen.text(
            (x, y - 14),
            marker.text,
            INK,
            ImageFont.load_default(14),
            "mb",
            stroke_width=2,
            stroke_fill=BACKGROUND,
        )
    _panels(pen, names[0].text, elapsed, next((m.text for m in markers if m.ns == CAPTION), ""))
    return image


def _frames(bag: Bag) -> Iterator[Image.Image]:
    """A view is repeated where the next came late, so that the animation keeps time."""
    clouds, start, shown = {}, None, 0
    for record in bag.read(bag.of_kind(CLOUD, MARKERS)):
        message = record.message()
        if record.kind == CLOUD:
            table = view_message(message).ravel()
            clouds[record.topic.split("/")[-2]] = np.column_stack([table[axis] for axis in "xyz"])
        elif markers := [marker for marker in message.markers if marker.action == 0]:
            start = seconds(markers[0].header.stamp) if start is None else start
            due = round((record.time - bag.start) * FRAMES_PER_SECOND) + 1
            image = _frame(markers, clouds, seconds(markers[0].header.stamp) - start)
            yield from [image] * min(max(due - shown, 0), FRAMES_PER_SECOND if shown else 1)
            shown = max(due, shown)


def render(recording: Path, video: Path) -> None:
    gif = video.suffix.lower() == ".gif"
    with Bag(recording) as bag:
        if not bag.of_kind(MARKERS):
            raise InputError(
                f"there is nothing to put in {video}: no features reached the LLM node"
            )
        options: dict[str, Any] = (
            {"duration": 1000 / FRAMES_PER_SECOND, "loop": 0} if gif else {"fps": FRAMES_PER_SECOND}
        )
        with imageio.get_writer(video, **options) as writer:
            for count, image in enumerate(
                tqdm(_frames(bag), "rendering", unit=" frames", disable=None)
            ):
                if gif and count == MAX_GIF_FRAMES:
                    tqdm.write(
                        f"{video} holds the first {count} frames; an .mp4 has no limit", sys.stderr
                    )
                    break
                writer.append_data(np.asarray(image))  # type: ignore[attr-defined]
