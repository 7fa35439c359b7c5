"""The JSON that `v2v-llm coalition` reads."""

import json
from typing import Annotated

import numpy as np
from pydantic import Field

from v2v_llm_ros import limits
from v2v_llm_ros.coalition.problem import Case, gram
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.settings import Exponent, Power, Share, Strict, validated

_Amount = Annotated[float, Field(ge=0, le=1e15)]


class _Helper(Strict):
    id: str = Field(min_length=1, max_length=200)
    embedding: list[float] = Field(min_length=1, max_length=limits.MAX_EMBEDDING)
    distance: _Amount
    rate: _Amount
    payload: _Amount


class _File(Strict):
    k: int = Field(ge=0)
    p_max: Power
    p_total: Power
    c: _Amount
    eta: Exponent
    w_diversity: Share
    w_throughput: Share
    helpers: list[_Helper] = Field(max_length=limits.MAX_CANDIDATES)


def _once_each(pairs: list[tuple[str, object]]) -> dict[str, object]:
    keys = [key.strip().lower() for key, _ in pairs]
    if len(set(keys)) < len(keys):
        raise ValueError(f"`{next(k for k in keys if keys.count(k) > 1)}` is given twice")
    return dict(pairs)


def read_case(data: bytes, name: str) -> tuple[Case, list[str]]:
    """The case, and its helpers' ids."""
    if len(data) > limits.MAX_CASE_BYTES:
        raise InputError(f"{name} is over the limit of {limits.MAX_CASE_BYTES:,} bytes")
    try:
        given = json.loads(data, object_pairs_hook=_once_each)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not one JSON object: {error}") from error
    file = validated(_File, given, name)
    helpers, ids = file.helpers, [helper.id for helper in file.helpers]
    if min(file.k, len(ids)) > limits.MAX_MEMBERS:
        raise InputError(f"{name}: `k` is over the limit of {limits.MAX_MEMBERS} members")
    for index, helper in enumerate(helpers):
        if helper.id in ids[:index]:
            raise InputError(f"{name}: `helpers.{index}.id` repeats {helper.id!r}")
        if len(helper.embedding) != len(helpers[0].embedding):
            raise InputError(f"{name}: `helpers.{index}.embedding` is not as long as the first one")
    distance, rate, payload = np.reshape(
        [(h.distance, h.rate, h.payload) for h in helpers], (-1, 3)
    ).T
    kernel = gram(np.array([helper.embedding for helper in helpers] or np.empty((0, 1))))
    constants = file.model_dump(exclude={"c", "eta", "helpers"})
    return Case(kernel, file.c * distance**file.eta, rate, payload, **constants), ids
