"""The language model reads a question's wording and chooses what is being asked."""

from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from v2v_llm_ros import limits, weight_files
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.reasoning import language_model
from v2v_llm_ros.reasoning.language_model import Backbone
from v2v_llm_ros.reasoning.numbers import Numbers, take_numbers
from v2v_llm_ros.reasoning.queries import COMMANDS, SIDES, SUBJECTS, Kind, Query

UNITS = {
    "m": 1.0,
    "ft": 0.3048,
    "yd": 0.9144,
    "cm": 0.01,
    "km": 1000.0,
    "in": 0.0254,
    "mi": 1609.344,
}
ROLES = {"ahead": (0, 1), "behind": (0, -1), "left": (1, 1), "right": (1, -1)}  # axis and sign
SLOTS = 2  # loose numbers that can be given a role
# What the model decides about a wording. The first choice is the default.
CHOICES: dict[str, tuple[str, ...]] = {
    "kind": ("none", *Kind),
    "direction": ("none", *SIDES),
    "subject": SUBJECTS,
    "command": ("none", *COMMANDS),
    **{f"role{slot}": ("none", *ROLES) for slot in range(SLOTS)},
    **{f"unit{slot}": tuple(UNITS) for slot in range(SLOTS)},
}
SURE = 0.6  # a reading less likely than this is declined
MAX_TOKENS = 96


class Reader(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        self.tokenizer = language_model.load_tokenizer(backbone.name)
        self.llm = language_model.load_layers(backbone)
        width = self.llm.config.hidden_size
        self.attention = nn.Linear(width, len(CHOICES))
        self.heads = nn.ModuleDict(
            {name: nn.Linear(width, len(options)) for name, options in CHOICES.items()}
        )

    def token_ids(self, wording: str) -> list[int]:
        return self.tokenizer(f"Driver: {wording}?", split_special_tokens=True).input_ids

    def forward(self, ids: Tensor) -> dict[str, Tensor]:
        """(B, T) token ids, padded behind with -1, to the logits of each choice."""
        states = self.llm(input_ids=ids.clamp(min=0), use_cache=False).last_hidden_state[:, 1:]
        states = states.to(self.attention.weight.dtype)
        weights = (
            self.attention(states).masked_fill(ids[:, 1:, None] < 0, -torch.inf).softmax(dim=1)
        )
        pooled = weights.transpose(1, 2).to(states.dtype) @ states
        return {
            name: head(pooled[:, k]).float() for k, (name, head) in enumerate(self.heads.items())
        }

    def save(self, path: Path) -> None:
        tensors = language_model.trained_tensors(self, self.backbone.pretrained)
        weight_files.save(path, "reader", tensors, asdict(self.backbone))


def load_reader(weights: Path | str | None = None, base_model: str | None = None) -> Reader:
    path = weight_files.locate("reader", weights)
    with weight_files.loading(path, "reader"):
        tensors, config = weight_files.read(path, "reader")
        backbone = Backbone(**config)
        reader = Reader(replace(backbone, name=base_model or backbone.name))
        language_model.load_trained(reader, tensors)
    return reader.eval()


def _place(numbers: Numbers, reading: dict[str, str]) -> np.ndarray | None:
    """The one location in a question, in metres. It is always the asker's own numbers."""
    if len(numbers.points) > 1:
        raise InputError("the question has several locations; ask about one at a time")
    if len(numbers.loose) > SLOTS and not numbers.points:
        raise InputError("the question has too many numbers; write the location as [10.0, -2.5]")
    values = numbers.points[0] if numbers.points else numbers.loose
    place: dict[int, float] = {}
    for slot, value in enumerate(values):
        role = ("ahead", "left")[slot] if numbers.points else reading[f"role{slot}"]
        if role in ROLES:
            axis, sign = ROLES[role]
            if axis in place:
                raise InputError("the location is unclear; write it as [forward, left] in metres")
            place[axis] = (
                sign * value * UNITS[reading["unit0" if numbers.points else f"unit{slot}"]]
            )
    return np.array([place.get(0, 0.0), place.get(1, 0.0)]) if place else None


def _query(numbers: Numbers, reading: dict[str, str]) -> Query:
    kind = Kind(reading["kind"])
    direction, command = (
        None if reading[name] == "none" else reading[name] for name in ("direction", "command")
    )
    values = [value for run in numbers.paths for value in run or ()]
    if kind == Kind.NOTABLE:
        values = values or [value for point in numbers.points for value in point]
    spelled_out = kind == Kind.NOTABLE and not values and len(numbers.loose) > 1
    if None in numbers.paths or spelled_out or (values and kind not in (Kind.NOTABLE, Kind.PLAN)):
        raise InputError(
            "a location is two numbers with decimal points, as in [10.5, -2.5]; a path is a "
            "list of them, as in [(4.0,0.0), (8.0,0.1)]"
        )
    path = np.reshape(values, (-1, 2)) * UNITS[reading["unit0"]] if values else None
    if kind == Kind.NOTABLE:
        return Query(kind, path=path)
    if kind == Kind.PLAN:
        return Query(kind, None if values else _place(numbers, reading), path=path, command=command)
    point = _place(numbers, reading)
    if point is not None:
        return Query(Kind.BEHIND if kind == Kind.BEHIND else Kind.AT, point)
    if kind == Kind.BEHIND and direction is None and reading["subject"] == "object":
        raise InputError("say which object: by its location, its direction or its kind")
    return Query(kind, direction=direction, subject=reading["subject"])


class QuestionParser:
    """Remembers each wording, so that only a new one costs a pass through the model."""

    def __init__(self, reader: Reader, device: torch.device) -> None:
        language_model.for_inference(reader, device)
        self._reader, self._device = reader, device
        self._read = lru_cache(maxsize=4096)(self._read_wording)

    @torch.no_grad()
    def _read_wording(self, wording: str) -> dict[str, str]:
        ids = self._reader.token_ids(wording)
        if len(ids) > MAX_TOKENS:
            raise InputError(f"the question is over the limit of {MAX_TOKENS} tokens")
        logits = self._reader(torch.tensor([ids], device=self._device))
        reading = {name: CHOICES[name][int(scores.argmax())] for name, scores in logits.items()}
        return reading if logits["kind"].softmax(dim=1).max() >= SURE else {"kind": "none"}

    def __call__(self, question: str) -> Query | None:
        """None for a question outside this system's scope."""
        if len(question) > limits.MAX_QUESTION:
            raise InputError(f"the question is over the limit of {limits.MAX_QUESTION} characters")
        numbers = take_numbers(question)
        if not numbers.wording:
            raise InputError("the question is empty")
        reading = self._read(numbers.wording)
        return None if reading["kind"] == "none" else _query(numbers, reading)
