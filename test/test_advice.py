import json
import math
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from builders import at, car, geometry_central, seen, walker
from hypothesis import given
from hypothesis import strategies as st

from v2v_llm_ros.advice.adviser import Adviser
from v2v_llm_ros.advice.opinion import ACTIONS, Opinion, advise, by_rules
from v2v_llm_ros.advice.summary import Region, Summary, summarise
from v2v_llm_ros.planning.pilot import Intent
from v2v_llm_ros.reasoning.queries import DIRECTIONS
from v2v_llm_ros.settings import AdviceSettings, AnswererSettings


def closing_in(contact):
    regions = dict.fromkeys(DIRECTIONS, Region(1, 12.0, math.inf))
    return Summary(10.0, regions | {"front": Region(2, 18.0, contact)})


def after_a_second(*boxes):
    central = geometry_central()
    for step in range(-10, 1):
        rows = [box(step / 10) for box in boxes]
        central.store.add(seen("ego", step / 10, at(step), *rows), step / 10)
    view = central.reasoner.viewpoint(central.store.scene(0, "ego"), 0)
    return summarise(view, view.agent.source.motion, Intent())


@pytest.mark.parametrize(("aside", "action"), [(0, "slow"), (3.5, "proceed")])
def test_a_leader_is_expected_to_stop_for_a_queue_in_its_own_lane(aside, action):
    summary = after_a_second(lambda t: car(25 + 10 * t, 0), lambda t: car(54, aside))
    assert by_rules(summary).action == action


@pytest.mark.parametrize(
    ("box", "hazards", "action"),
    [
        (lambda t: car(18, 0), ("front",), "stop"),
        (lambda t: car(38, 0), ("front",), "slow"),
        (lambda t: car(18, 4), (), "proceed"),
        (lambda t: car(25 + 10 * t, 0), (), "proceed"),
        (lambda t: car(-9 + 14 * t, 0), (), "proceed"),
        (lambda t: walker(15, -2.5 + 1.5 * t), ("front",), "stop"),
        (lambda t: car(32, 32 - 10 * t, math.pi / 2), ("front left",), "slow"),
    ],
)
def test_the_rules_at_ten_metres_a_second(box, hazards, action):
    summary = after_a_second(box)
    assert by_rules(summary) == Opinion(hazards=hazards, action=action)
    assert sum(region.objects for region in summary.regions.values()) == 1


@given(st.sampled_from(ACTIONS), st.floats(0.1, 4.4) | st.just(math.inf))
def test_the_rules_only_ever_add_caution(said, contact):
    summary = closing_in(contact)
    advice = advise(summary, Opinion(hazards=("back",), action=said), "ok")
    assert ACTIONS.index(advice.opinion.action) == max(
        map(ACTIONS.index, (said, by_rules(summary).action))
    )
    assert (advice.decided_by == "llm") == (advice.opinion.action == said)
    assert set(advice.opinion.hazards) == {"back", *by_rules(summary).hazards}


def assert_it_reads_summaries(settings):
    adviser = Adviser(settings, AnswererSettings())
    clear, danger = (adviser.consult(closing_in(at)).outcome() for at in (math.inf, 1.0))
    assert clear == (Opinion(hazards=(), action="proceed"), "ok")
    assert danger[0].hazards == ("front",) and danger[0].action != "proceed"


def test_the_default_model_in_this_process():
    assert_it_reads_summaries(AdviceSettings(advice_timeout=200))


@pytest.mark.skipif("V2V_LLM_CHAT_URL" not in os.environ, reason="set V2V_LLM_CHAT_URL")
def test_a_real_server():
    url, model = os.environ["V2V_LLM_CHAT_URL"], os.environ.get("V2V_LLM_CHAT_MODEL", "")
    assert_it_reads_summaries(
        AdviceSettings(advice_url=url, advice_model=model, advice_timeout=200)
    )


def completion(content):
    return json.dumps({"choices": [{"message": {"content": content}}]})


@pytest.mark.parametrize(
    ("code", "body", "status"),
    [
        (200, completion('{"hazards": [], "action": "proceed"}'), "ok"),
        (200, completion('{"hazards": ["up"], "action": "proceed"}'), "malformed"),
        (200, completion("Sure! You should proceed."), "malformed"),
        (200, "{}", "malformed"),
        (500, "", "error"),
        (None, "", "timeout"),
    ],
)
def test_whatever_a_server_does_the_rules_answer(monkeypatch, code, body, status):
    asked, released = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            asked.append((self.path, self.headers["Authorization"], request["temperature"]))
            if code is None:
                released.wait(30)
                return
            self.send_response(code)
            self.end_headers()
            self.wfile.write(body.encode())

    monkeypatch.setenv("V2V_LLM_API_KEY", "ours")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request).start()
        url = f"http://127.0.0.1:{server.server_port}/v1/"
        adviser = Adviser(
            AdviceSettings(advice_url=url, advice_timeout=30 if code else 1), AnswererSettings()
        )
        advice = advise(closing_in(1.0), *adviser.consult(closing_in(1.0)).outcome())
        released.set()
    assert (advice.opinion.action, advice.decided_by, advice.llm_status) == (
        "stop",
        "rules",
        status,
    )
    assert asked == [("/v1/chat/completions", "Bearer ours", 0)]
