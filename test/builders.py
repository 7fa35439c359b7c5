"""Small inputs that several test files need."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
import yaml
from pypcd4 import Encoding, PointCloud

from v2v_llm_ros.features.record import Features
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import Detections
from v2v_llm_ros.perception.network import PointPillars
from v2v_llm_ros.reasoning.central import Central
from v2v_llm_ros.reasoning.grounded import plain_geometry

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "v2v_llm_ros"]


def v2v_llm(*arguments, check=True, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, cwd=ROOT, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def car(x, y, yaw=0.0, score=0.8, length=4.5):
    return [x, y, -1, length, 1.9, 1.6, yaw, score, 0]


def walker(x, y, score=0.7):
    return [x, y, -0.9, 0.7, 0.7, 1.7, 0, score, 1]


def found(*rows):
    return Detections.from_rows(np.array(rows, float))


def at(x=0.0, y=0.0, yaw=0.0):
    return poses.from_euler([x, y, 0, 0, 0, yaw])


def seen(name, stamp, pose, *rows, **more):
    """Features from boxes given in the map."""
    boxes = found(*rows)
    return Features(
        name, stamp, pose, boxes if pose is None else boxes.moved(poses.inverse(pose)), **more
    )


def geometry_central():
    return Central(plain_geometry())


def untrained_paper_network():
    """Random weights, scaled so that a sweep gives some boxes. Only for checking the plumbing."""
    torch.manual_seed(0)
    network = PointPillars("paper")
    for name, weight in network.named_parameters():
        if weight.dim() == 4 and "head" not in name:
            torch.nn.init.kaiming_normal_(
                weight, mode="fan_out" if "deblocks" in name else "fan_in"
            )
    torch.nn.init.normal_(network.encoder.linear.weight, std=0.1)
    torch.nn.init.normal_(network.encoder.norm.bias, std=0.1)
    torch.nn.init.normal_(network.reg_head.weight, std=0.01)
    torch.nn.init.constant_(network.cls_head.bias, -1.75)
    return network


def label(location, size=(4.5, 1.9, 1.6), yaw=0.0, **more):
    """A V2V4Real label, with NumPy scalars as in the dataset."""
    return {
        "location": [np.float64(v) for v in location],
        "center": [0, 0, 0],
        "extent": [np.float64(v / 2) for v in size],
        "angle": [0, np.degrees(np.float64(yaw)), 0],
        "obj_type": "Car",
        **more,
    }


def write_frame(folder, stem, pose, points, vehicles, encoding=Encoding.BINARY):
    """One agent's frame in V2V4Real's layout: tagged YAML with an alias, and intensity as red."""
    folder.mkdir(parents=True, exist_ok=True)
    record = {
        "ego_speed": 0,
        "gps": [0, 0, 0],
        "lidar_pose": pose,
        "true_ego_pos": pose,
        "vehicles": vehicles,
    }
    (folder / f"{stem:06d}.yaml").write_text(yaml.dump(record))
    points = np.asarray(points, np.float32)
    colour = (np.rint(points[:, 3] * 255).astype(np.uint32) << 16).view(np.float32)
    PointCloud.from_xyzrgb_points(np.column_stack([points[:, :3], colour])).save(
        folder / f"{stem:06d}.pcd", encoding
    )


def write_v2v4real(folder, frames):
    for stem, frame in enumerate(frames):
        for number, view in enumerate(frame.views):
            labels = frame.labels_for(view)
            vehicles = {
                int(key): label(
                    box[:3], box[3:6], box[6], ass_id=int(key), obj_type=("Car", "Pedestrian")[kind]
                )
                for box, key, kind in zip(labels.boxes, labels.ids, labels.classes, strict=True)
            }
            write_frame(folder / str(number), stem, view.pose, view.points, vehicles)
    return folder
