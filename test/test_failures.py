"""A slow model, lost clouds, and plans that would be stale by the time they were made."""

import itertools
import os
import subprocess
import sys
import time

import numpy as np
from builders import ROOT, at, car, geometry_central, seen
from graph_probe import probing
from v2v_llm_ros.msg import PlanStatus, SceneFeatures
from v2v_llm_ros.srv import Ask

from v2v_llm_ros.datasets.message_fields import seconds
from v2v_llm_ros.nodes import messages
from v2v_llm_ros.reasoning.queries import Kind, Query, Status


def test_a_slow_answer_states_its_true_age_and_a_slow_plan_or_denial_is_stale():
    central = geometry_central()
    for stamp in (0.0, 0.1):
        central.store.add(seen("ego", stamp, at(), car(20, 0)), stamp)
    queries = (
        Query(Kind.AT, np.array([20.0, 0])),
        Query(Kind.AT, np.array([9.0, 9])),
        Query(Kind.PLAN),
    )
    answers = central.answer([("ego", query) for query in queries], 0.1)
    assert [central.aged(each, "ego", 0.1, 0.6).data_age for each in answers] == [{"ego": 0.5}] * 3
    late = [central.aged(each, "ego", 0.1, 2.1) for each in answers]
    assert [each.status for each in late] == [Status.OK, Status.STALE, Status.STALE]
    assert late[0].data_age == {"ego": 2.0} and not len(late[2].points)


def test_lost_sweeps_are_counted_and_a_slow_model_blocks_neither_features_nor_another_car():
    options = ["--ros-args", "-p", "answerer:=geometry", "-p", "threads:=1", "-p", "max_age:=10.0"]
    command = [sys.executable, "-m", "slow_llm_node", *options]
    environment = {**os.environ, "PYTHONPATH": f"{ROOT}:{ROOT / 'test'}"}
    with probing() as probe, subprocess.Popen(command, env=environment) as process:
        try:
            publisher = probe.node.create_publisher(SceneFeatures, "/v2v/features", 200)
            statuses, sent = probe.collect(PlanStatus, "/ego/plan_status"), []
            probe.until(
                lambda: probe.status("llm")["message"] and publisher.get_subscription_count()
            )
            probe.pause(0.5)
            start, sweeps = time.time(), itertools.count()

            def send():
                """cav1 loses every seventh sweep."""
                sweep = next(sweeps)
                stamp = start + sweep / 10
                both = (
                    seen("cav1", stamp, at(100), car(110, 0)),
                    seen("ego", stamp, at(), car(20, 0)),
                )
                for features in both[sweep % 7 == 6 :]:
                    publisher.publish(messages.from_features(features, "map"))
                    sent.append((features.sender, stamp))

            timer = probe.node.create_timer(0.1, send)
            probe.until(lambda: len(statuses) > 3)
            client = probe.node.create_client(Ask, "/v2v/ask")
            probe.until(client.service_is_ready)
            calls = [
                client.call_async(
                    Ask.Request(
                        asker=name, question=f"slowly: is there anything at the location [{x}, 0]?"
                    )
                )
                for name, x in (("ego", 20), ("cav1", 10))
            ]
            probe.until(lambda: all(call.done() for call in calls))
            replies = [call.result() for call in calls]
            assert [round(reply.points[0].x) for reply in replies] == [20, 10]
            assert min(reply.data_age for reply in replies) >= 2
            probe.until(lambda: len(sent) > 80 and sent[-2][0] == "cav1")
            timer.cancel()
            probe.until(lambda: probe.status("llm").get("features") == str(len(sent)))
            lost = 2 * sum(name == "ego" for name, _ in sent) - len(sent)
            assert probe.status("llm")["gaps"] == str(lost) and lost > 4
            assert abs(seconds(statuses[-1].header.stamp) - sent[-1][1]) < 1e-3
        finally:
            process.kill()
