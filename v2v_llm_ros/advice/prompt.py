"""A summary as a chat. A small model needs the worked examples."""

import json
import math

from v2v_llm_ros.advice.opinion import STOP_WITHIN, Opinion, by_rules
from v2v_llm_ros.advice.summary import Region, Summary
from v2v_llm_ros.reasoning.queries import DIRECTIONS

Messages = list[dict[str, str]]
# A small model parrots whichever action longer instructions end on.
SYSTEM = "You advise a driver. Reply in JSON with the hazards and one action."
# Speed; then the direction and seconds of each coming collision.
EXAMPLES: tuple[tuple[float, dict[str, float]], ...] = (
    (8, {}),
    (14, {"front": 1.75}),
    (11, {"front": 3.5}),
    (0, {}),
    (6, {"front right": 1.25}),
    (5, {}),
    (9, {"front left": 4.0}),
    (12, {}),
    (7, {"front": 2.75}),
    (17, {}),
)


def report(summary: Summary) -> str:
    seen = [
        f"{name} {each.objects} from {each.nearest:.0f} m"
        for name, each in summary.regions.items()
        if each.objects
    ]
    coming = [
        f"{name} in {each.contact:.1f} s ({'imminent' if each.contact <= STOP_WITHIN else 'later'})"
        for name, each in summary.regions.items()
        if each.contact < math.inf
    ]
    return (
        f"Speed: {summary.speed:.0f} m/s\nObjects: {', '.join(seen) or 'none'}\n"
        f"Collisions: {', '.join(coming) or 'none'}"
    )


def reply(opinion: Opinion) -> str:
    return json.dumps(opinion.model_dump())


def _example(number: int, speed: float, contacts: dict[str, float]) -> Messages:
    regions = {
        name: Region(
            (number + 2 * k) % 4 + (name in contacts),
            4 + (7 * number + 11 * k) % 30,
            contacts.get(name, math.inf),
        )
        for k, name in enumerate(DIRECTIONS)
    }
    summary = Summary(speed, regions)
    return [
        {"role": "user", "content": report(summary)},
        {"role": "assistant", "content": reply(by_rules(summary))},
    ]


OPENING: Messages = [
    {"role": "system", "content": SYSTEM},
    *(turn for number, example in enumerate(EXAMPLES) for turn in _example(number, *example)),
]


def messages(text: str) -> Messages:
    return [*OPENING, {"role": "user", "content": text}]
