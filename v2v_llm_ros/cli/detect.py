import logging
from pathlib import Path

from tyro.conf import Positional

from v2v_llm_ros.settings import ComputeSettings

KEYS = ("x", "y", "z", "l", "w", "h", "yaw", "score")


def run(
    files: Positional[tuple[Path, ...]],
    compute: ComputeSettings,
    weights: str = "",
    json: bool = False,
    intensity_max: float = 0.0,
) -> int:
    """Finds vehicles and pedestrians in cloud files.

    Args:
        files: .pcd or KITTI .bin, with z up.
        weights: A trained detector, or an official net_epoch60.pth. Default: the shipped one.
        json: Print one object a file.
        intensity_max: The intensity of a full return. 0 takes 1, 255 or 65535 from the data.
    """
    from json import dumps

    from tabulate import tabulate

    from v2v_llm_ros import devices
    from v2v_llm_ros.datasets.clouds import CloudReader
    from v2v_llm_ros.errors import InputError
    from v2v_llm_ros.geometry.boxes import CLASSES
    from v2v_llm_ros.perception.detector import NoPointsError, load_detector

    if not files:
        raise InputError("name at least one file")
    log, failed = logging.getLogger(__name__), False
    devices.use_threads(compute.threads)
    detector = load_detector(weights, compute.device)
    log.info("%s", detector.description)
    for file in files:
        try:
            rows = detector(CloudReader(intensity_max).from_file(file)).detections.rows().tolist()
            status = "ok"
        except NoPointsError as error:
            rows, status = [], "no_data"
            log.warning("%s: %s", file, error)
        except InputError as error:
            failed = True
            log.error("%s", error)
            continue
        boxes = [
            {
                **{k: round(v, 4) for k, v in zip(KEYS, row, strict=False)},
                "class": CLASSES[int(row[8])],
            }
            for row in rows
        ]
        if json:
            print(dumps({"file": str(file), "boxes": boxes, "status": status}), flush=True)
        else:
            print(f"{file}: {len(boxes)} boxes" if status == "ok" else f"{file}: no data")
            print(tabulate(boxes, "keys", floatfmt=".2f"), end="\n\n" if boxes else "")
    return 2 * failed
