"""Finds the clips under a path, whatever their format."""

import logging
from collections.abc import Sequence
from pathlib import Path

from v2v_llm_ros.datasets import bag_clips, box_tables, released_features, scenario_folders
from v2v_llm_ros.datasets.clips import Clip
from v2v_llm_ros.errors import InputError

log = logging.getLogger(__name__)
DEPTH = 3


def _clips_under(path: Path, depth: int) -> list[Clip]:
    if path.suffix in (".mcap", ".bag", ".db3") or (path / "metadata.yaml").exists():
        return [bag_clips.read_clip(path)]
    if not path.is_dir():
        return []
    if any(path.glob(box_tables.MARKER)):
        return [box_tables.read_clip(path)]
    if any(path.glob(released_features.MARKER)):
        return released_features.read_clips(path)
    if scenario_folders.agent_folders(path):
        return [scenario_folders.read_clip(path)]
    return (
        [clip for child in sorted(path.iterdir()) for clip in _clips_under(child, depth - 1)]
        if depth
        else []
    )


def find_clips(path: Path) -> list[Clip]:
    """`path` is one clip, a split or a whole dataset."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    clips = _clips_under(path.resolve(), DEPTH)
    if not clips:
        raise InputError(f"{path} holds no clips in a known format; docs/formats.md lists them")
    return clips


def without_test_clips(path: Path) -> list[Clip]:
    """Drops, and says so, any clip that is also in a `test` split."""
    path = path.resolve()
    held = {
        child.name
        for root in (path, path.parent)
        for child in (root / "test").glob("*")
        if len(child.name) > 8
    }
    splits = [path / "train"] if (path / "train").is_dir() else [path]
    kept = []
    for clip in (clip for split in splits for clip in find_clips(split)):
        if clip.name.endswith(released_features.LEAKED_CLIP) or clip.name in held:
            log.warning("left %s out of training: it is also in the test split", clip.name)
        else:
            kept.append(clip)
    return kept


def training_clips(paths: Sequence[Path]) -> list[Clip]:
    for path in paths:
        if path.resolve().name == "test":
            raise InputError(f"{path} is a test split; train on the training split")
    clips = [clip for path in paths for clip in without_test_clips(path)]
    if not clips:
        raise InputError("no clip is left to train on")
    return clips
