"""The shipped RViz view, with a cloud and a path display for each vehicle."""

from typing import Any

import yaml

from v2v_llm_ros.resources import share_folder

FOCUS_FRAME = "v2v_focus"


def rviz_config(vehicles: list[str], map_frame: str) -> dict[str, Any]:
    """The file's `ego` group serves the first vehicle, and its `cav1` group each of the rest."""
    config = yaml.safe_load((share_folder() / "config" / "v2v_llm.rviz").read_text())
    manager = config["Visualization Manager"]
    markers, *groups = manager["Displays"]
    manager["Global Options"]["Fixed Frame"], manager["Displays"] = map_frame, [markers]
    for index, name in enumerate(vehicles):
        group = groups[min(index, 1)]
        displays = [
            {
                **display,
                "Topic": {
                    **display["Topic"],
                    "Value": display["Topic"]["Value"].replace(group["Name"], name, 1),
                },
            }
            for display in group["Displays"]
        ]
        manager["Displays"].append({**group, "Name": name, "Displays": displays})
    return config
