"""Takes the numbers out of a question, so that the model reads words and never spells digits."""

import re
import unicodedata
from itertools import pairwise
from typing import NamedTuple

from text_to_num import alpha2digit

from v2v_llm_ros.errors import InputError

# Each becomes one token for the model.
NUMBER, POINT, PATH = " N", " Point", " Path"
_NUMBER = re.compile(
    r"(?:(?<![\w.])|(?<=\b[xy]))(?:[-+] ?|minus |negative )?"
    r"(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?(?![\d_]|st\b|nd\b|rd\b|th\b)"
)
_WITHIN_POINT = re.compile(r"\s*[,;/ ]\s*")
_WITHIN_PATH = re.compile(
    r"(?:[\s,;:=()\[\]{}<>→\"'|/-]|\b(?:then|and|to|[xy]|m|ft|feet|yd|cm|met(?:er|re)s?)\b)+"
)
_DECIMAL_COMMAS = re.compile(r"(?<![\d,.])(-?\d+)(?:,(\d+))?(\s*;\s*-?\d+)(?:,(\d+))?(?=\s*[)\]])")
_DOUBTFUL_COMMAS = re.compile(r"-?\d+(,\d+)?(,? |,(?=-))-?\d+(,\d+)?")
_DASHES = str.maketrans("−–—‐", "----")


class Numbers(NamedTuple):
    wording: str  # lower case, with NUMBER, POINT and PATH in place of the digits
    loose: list[float]
    points: list[list[float]]
    paths: list[list[float] | None]  # x, y, x, y, ...; None for a list that is not written as pairs


def _value(text: str) -> float:
    return float(re.sub("minus|negative", "-", text).replace(" ", ""))


def _runs(
    text: str, matches: list[re.Match[str]], joint: re.Pattern[str]
) -> list[list[re.Match[str]]]:
    runs: list[list[re.Match[str]]] = []
    for match in matches:
        if runs and joint.fullmatch(text[runs[-1][-1].end() : match.start()]):
            runs[-1].append(match)
        else:
            runs.append([match])
    return runs


def take_numbers(question: str) -> Numbers:
    text = " ".join(unicodedata.normalize("NFKC", question).translate(_DASHES).casefold().split())
    text = alpha2digit(text.replace("\ufeff", ""), "en", threshold=0)
    text = _DECIMAL_COMMAS.sub(lambda m: f"{m[1]}.{m[2] or 0}{m[3]}.{m[4] or 0}", text)
    if re.search(r"\b(nan|inf|infinity)\b", text):
        raise InputError("coordinates must be finite")
    found, pieces, end = Numbers("", [], [], []), [], 0
    for long_run in _runs(text, list(_NUMBER.finditer(text)), _WITHIN_PATH):
        for run in [long_run] if len(long_run) > 3 else _runs(text, long_run, _WITHIN_POINT):
            values = [_value(match[0]) for match in run]
            if len(run) > 2 and _DOUBTFUL_COMMAS.fullmatch(text[run[0].start() : run[-1].end()]):
                raise InputError("a comma may be a decimal mark here; write it as [10.5, -2.5]")
            if len(run) > 3:
                joints = [text[a.end() : b.start()] for a, b in pairwise(run)]
                paired = len(run) % 2 == 0 and set(joints[::2]).isdisjoint(joints[1::2])
                found.paths.append(values if paired else None)
            elif len(run) > 1:
                found.points.append(values[:2])
            else:
                found.loose.append(values[0])
            pieces += [
                text[end : run[0].start()],
                PATH if len(run) > 3 else POINT if len(run) > 1 else NUMBER,
                " ",
            ]
            end = run[-1].end()
    wording = re.sub(r"[^\w\s'=°]|_", " ", "".join([*pieces, text[end:]]).replace("’", "'"))
    return found._replace(wording=" ".join(wording.split()))
