"""Versioned weight files, loaded strictly and without running anything they hold."""

import json
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save as serialize

from v2v_llm_ros.errors import InputError

SHIPPED = Path(__file__).parent / "weights"
FORMAT_VERSION = 1
Tensors = dict[str, torch.Tensor]


def locate(kind: str, path: Path | str | None) -> Path:
    """The named file, or else the shipped one."""
    return Path(path).expanduser() if path else SHIPPED / f"{kind}.safetensors"


def save(path: Path, kind: str, tensors: Tensors, config: dict[str, Any]) -> None:
    """Replaces `path` in one step, so that a kill leaves the previous file whole."""
    partial = path.with_name(path.name + ".partial")
    metadata = {"format": f"v2v-llm-{kind}/{FORMAT_VERSION}", "config": json.dumps(config)}
    partial.write_bytes(
        serialize({k: v.detach().cpu().contiguous() for k, v in tensors.items()}, metadata)
    )
    partial.replace(path)


def read(path: Path, kind: str) -> tuple[Tensors, dict[str, Any]]:
    with safe_open(path, "pt") as file:
        metadata = file.metadata() or {}
        found, wanted = metadata.get("format"), f"v2v-llm-{kind}/{FORMAT_VERSION}"
        if found != wanted:
            raise ValueError(f"its format is {found!r}, not {wanted!r}")
        return {key: file.get_tensor(key) for key in file.keys()}, json.loads(metadata["config"])  # noqa: SIM118


@contextmanager
def loading(path: Path, kind: str) -> Iterator[None]:
    """Turns any failure to load `path` into one message with the path and the remedy."""
    try:
        yield
    except InputError:
        raise
    except (
        *(OSError, EOFError, ValueError, TypeError, KeyError, RuntimeError),
        *(SafetensorError, pickle.UnpicklingError),
    ) as error:
        cause = " ".join(str(error).split())[:300]
        if isinstance(error, pickle.UnpicklingError):
            cause = "it is not a plain dictionary of tensors"
        raise InputError(
            f"cannot load the {kind} weights {path}: {cause}. Name a file made by "
            f"`v2v-llm train {kind}`, or leave the setting empty to use the shipped weights."
        ) from error
