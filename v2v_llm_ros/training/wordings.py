"""Draws questions, with what they mean, from the grammar in wordings.yaml."""

import re
from functools import cache
from pathlib import Path
from random import Random

import yaml

from v2v_llm_ros.reasoning.numbers import NUMBER, PATH, POINT, take_numbers
from v2v_llm_ros.reasoning.reader import CHOICES, SLOTS

_CHOICE, _RULE = re.compile(r"\(([^()]*)\)"), re.compile(r"<(\w+)(?::(\w+))?>")
_NOTE = re.compile(r"\{(\w+)=([\w ]+)\}")
_KEYS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_PLACEHOLDERS = {"N": NUMBER, "@": POINT, "%": PATH}


@cache
def _grammar() -> dict[str, list[str]]:
    return yaml.safe_load(Path(__file__).with_name("wordings.yaml").read_text(encoding="utf-8"))


def _expand(rule: str, rng: Random) -> str:
    if rule == "unit":
        return "\0"
    text = rng.choice(_grammar()[rule])
    while _CHOICE.search(text):
        text = _CHOICE.sub(lambda match: rng.choice(match[1].split("|")), text)

    def fill(match: re.Match[str]) -> str:
        return _expand(match[1], rng).replace("$", _expand(match[2], rng) if match[2] else "$")

    return _RULE.sub(fill, text)


def _mistype(word: str, rng: Random) -> str:
    at = rng.randrange(1, len(word) - 1)
    row = next((keys for keys in _KEYS if word[at] in keys), "e")
    near = row[min(max(row.find(word[at]) + rng.choice((-1, 1)), 0), len(row) - 1)]
    middle = rng.choice(
        (
            word[at + 1],
            word[at + 1] + word[at],
            word[at + 1] + word[at],
            word[at] * 2 + word[at + 1],
            near + word[at + 1],
        )
    )
    return word[:at] + middle + word[at + 2 :]


def _roughen(text: str, rng: Random) -> str:
    """Typos, and the small words that people leave out."""
    typos, haste = rng.choice((0, 0, 0.1, 0.25)), rng.choice((0, 0, 0, 0.6))
    words = [
        _mistype(word, rng) if len(word) > 3 and word.isalpha() and rng.random() < typos else word
        for word in text.split()
        if not (word in ("the", "a", "is", "there", "an", "of") and rng.random() < haste)
    ]
    return " ".join(words).replace("'", "'" if rng.random() < 0.7 else "")


def draw(rng: Random) -> tuple[str, dict[str, str]]:
    """A wording as the reader gets it, and the choices that apply to it."""
    text = _expand("question", rng)
    unit = _expand("unit0", rng) if "{unit0=" not in text else ""
    if text.count("\0") == 2 and unit and rng.random() < 0.1:  # two numbers in different units
        text = text.replace("\0", unit, 1)
        unit = "m{unit1=m}" if rng.random() < 0.5 else "ft{unit1=ft}"
    text = text.replace("\0", unit)
    notes = _NOTE.findall(text)
    meaning = {name: options[0] for name, options in CHOICES.items()} | dict(notes)
    meaning["unit1"] = dict(notes).get("unit1", meaning["unit0"])
    roles = [value for name, value in notes if name == "role"]
    meaning |= {f"role{slot}": role for slot, role in zip(range(SLOTS), roles, strict=False)}
    if "side" in meaning:
        meaning["direction"] = f"{meaning['direction']} {meaning['side']}".removeprefix("none ")
    applies = {
        "none": ["kind"],
        "towards": ["kind", "direction"],
        "notable": ["kind", "unit0"],
    }.get(meaning["kind"], list(CHOICES))
    pieces = re.split("([N@%])", _roughen(_NOTE.sub("", text), rng))
    wording = " ".join(_PLACEHOLDERS.get(piece) or take_numbers(piece).wording for piece in pieces)
    return " ".join(wording.split()), {name: meaning[name] for name in applies}
