"""Finds the package's launch, config and message files."""

from pathlib import Path


def share_folder() -> Path:
    """The checkout itself, or `share/v2v_llm_ros` of the prefix it is installed in."""
    for parent in Path(__file__).absolute().parents:
        for folder in (parent, parent / "share" / "v2v_llm_ros"):
            if (folder / "package.xml").exists() and (
                folder / "msg" / "SceneFeatures.msg"
            ).exists():
                return folder
    raise FileNotFoundError("the share folder of v2v_llm_ros is missing; reinstall the package")
