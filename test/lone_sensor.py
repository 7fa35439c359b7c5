"""Stands in for one vehicle's drivers: `lone_sensor.py NAME X`. Prints each plan that it gets."""

import json
import sys
import time

import numpy as np
import rclpy
from graph_probe import Sensor
from v2v_llm_ros.msg import PlanStatus

from v2v_llm_ros.nodes.base import best_effort
from v2v_llm_ros.nodes.clients import client_node


def show(status):
    if status.result.status == "ok":
        sources = [source.name for source in status.result.sources]
        print(json.dumps({"local": status.local, "sources": sorted(sources)}), flush=True)


if __name__ == "__main__":
    name, x = sys.argv[1], float(sys.argv[2])
    ground = np.random.default_rng(0).uniform([-30, -30, -1.8, 0], [30, 30, -1.8, 0], (2000, 4))
    with client_node(name) as node:
        sensor = Sensor(node, name, ground.astype(np.float32), x)
        node.create_timer(0.1, lambda: sensor.send(time.time()))
        node.create_subscription(PlanStatus, f"{name}/plan_status", show, best_effort(5))
        rclpy.spin(node)
