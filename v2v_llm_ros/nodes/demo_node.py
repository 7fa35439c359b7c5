"""Plays the demo's bag, asks the ego's questions, and measures the graph."""

import json
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.serialization import serialize_message

from v2v_llm_ros.datasets.message_fields import seconds
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.msg import PlanStatus, SceneFeatures
from v2v_llm_ros.nodes.clients import reply_fields
from v2v_llm_ros.nodes.player_node import PlayerNode
from v2v_llm_ros.settings import DemoSettings
from v2v_llm_ros.srv import Ask

# Seconds into the scene, and what the ego asks then.
QUESTIONS = (
    (0.8, "Is there anything at the location [15.0, 0.0]?"),
    (2.0, "What is hidden behind that truck?"),
    (3.3, "What is the suggested future trajectory to avoid collision with nearby objects?"),
    (4.8, "Is there anything I need to be aware of?"),
)


class DemoNode(PlayerNode):
    settings: DemoSettings

    def __init__(self) -> None:
        super().__init__(DemoSettings)
        self.script, self.answers = list(QUESTIONS), list[dict[str, Any]]()
        self.sent: dict[tuple[str, float], float] = {}
        self.latencies: list[float] = []
        self.travel: dict[float, float] = {}  # how far each of the ego's plans goes, by scene time
        self.largest, self.started, self.ended = 0, 0.0, 0.0

    def on_sweep(self, name: str, stamp: float) -> None:
        self.sent[name, round(stamp, 2)] = time.monotonic()
        self.started = self.started or time.monotonic()
        if self.script and stamp - self.bag.start >= self.script[0][0]:
            at, question = self.script.pop(0)
            call = self.asking.call_async(Ask.Request(asker="ego", question=question))
            call.add_done_callback(partial(self._print_answer, at, question))

    def _print_answer(self, at: float, question: str, call: Any) -> None:
        reply = call.result()
        self.answers.append({"question": question, **reply_fields(reply)})
        print(f"\n[{at:.1f} s] ego: {question}\n        {reply.answer}", flush=True)

    def on_features(self, message: SceneFeatures) -> None:
        super().on_features(message)
        self.largest = max(self.largest, len(serialize_message(message)))

    def on_status(self, name: str, status: PlanStatus) -> None:
        """A status follows its trajectory, and says whether the LLM node made it."""
        super().on_status(name, status)
        stamp = round(seconds(status.header.stamp), 2)
        if not status.local and status.result.status == "ok" and (name, stamp) in self.sent:
            self.latencies.append(time.monotonic() - self.sent[name, stamp])
            if name == "ego":
                self.travel.setdefault(
                    round(stamp - self.bag.start, 1), round(status.result.points[-1].x, 1)
                )
        self.ended = time.monotonic()

    def summarise(self) -> None:
        if not self.latencies:
            raise InputError("the LLM node published no plan")
        report = {
            "plans": self.plans,
            "plan_hz": round(
                min(self.plans.values()) / max(self.ended - self.started, self.settings.duration), 2
            ),
            "latency_ms_median": round(1e3 * float(np.median(self.latencies)), 1),
            "latency_ms_p95": round(1e3 * float(np.percentile(self.latencies, 95)), 1),
            "feature_bytes_max": self.largest,
            "answers": self.answers,
            "ego_plan_length": self.travel,
        }
        shown = [
            f"{length:g} m at {at:g} s" for at, length in self.travel.items() if at in (1, 2, 3, 4)
        ]
        print(f"\nLength of the ego's 3 s plan: {', '.join(shown)}")
        print(
            "{plan_hz} plans a second each; cloud to path p95 {latency_ms_p95} ms; largest "
            "message {feature_bytes_max} bytes".format(**report),
            flush=True,
        )
        if self.settings.report:
            Path(self.settings.report).write_text(json.dumps(report))


NODE = DemoNode
