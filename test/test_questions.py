import json
import socket
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from builders import at, car, seen, walker
from hypothesis import given
from hypothesis import strategies as st

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.features.record import Features
from v2v_llm_ros.reasoning.judges import GeometryJudge
from v2v_llm_ros.reasoning.numbers import take_numbers
from v2v_llm_ros.reasoning.queries import Kind, Query, Status
from v2v_llm_ros.reasoning.reader import load_reader


@pytest.fixture
def ask(central):
    """A truck ahead hides a car that only the oncoming helper sees."""
    for stamp in np.arange(8) / 10:
        central.store.add(seen("ego", stamp, at(), car(12, 0.4, length=9), car(10, 9)), stamp)
        central.store.add(
            seen("cav1", stamp, at(60, 30, np.pi), car(24, 0.5), walker(16, 14.4)), stamp
        )
    return lambda text, asker="ego": central.answer([(asker, text)], 0.7)[0]


@pytest.mark.parametrize(
    ("question", "points"),
    [
        ("Is there anything at the location [24.0, 0.0]?", [[24, 0.5]]),
        ("IS THERE ANYTHING AT ( 24 ,0 )", [[24, 0.5]]),
        ("\ufeffanything at x=24, y=−0.2?\r\n", [[24, 0.5]]),
        ("is there a car at (24,0; 0,5)?", [[24, 0.5]]),
        ("what is 33 feet ahead and 30 feet to my left?", [[10, 9]]),
        ("is anything ten metres ahead and nine to the left", [[10, 9]]),
        ("Is there anything at the location [10.0, -9.0]?", []),
        ("Is there anything behind the object at [12.0, 0.4]?", [[24, 0.5]]),
        ("what is hidden behind that truck?", [[24, 0.5]]),
        ("Is there anything behind the front left object?", [[16, 14.4]]),
        ("Is there anything behind the front right object?", []),
        (
            "Is there anything I need to be aware of if my planned future trajectory is "
            "[(4.0,-2.0), (8.0,-4.0), (12.0,-5.0), (16.0,-5.0), (20.0,-5.0), (24.0,-5.0)]?",
            [[12, 0.4], [24, 0.5]],
        ),
    ],
)
def test_questions_as_people_type_them(ask, question, points):
    answer = ask(question)
    assert answer.status == Status.OK
    np.testing.assert_allclose(answer.points, np.reshape(points, (-1, 2)), atol=0.05)


def test_an_answer_says_who_saw_it_and_how_surely(ask):
    answer = ask("what is behind the truck?")
    assert (
        answer.seen_by == [["cav1"]] and answer.confidences[0] > 0.7 and "not by you" in answer.text
    )


def test_answers_are_in_the_askers_frame(ask):
    np.testing.assert_allclose(
        ask("Is there anything at [48, 29.6]?", "cav1").points, [[48, 29.6]], atol=0.05
    )


def test_the_asker_is_an_object_too(ask):
    assert "that is you" in ask("Is there anything at the location [0.0, 0.0]?").text


@pytest.mark.parametrize(
    ("question", "status"),
    [
        ("Will it rain tomorrow?", Status.DECLINED),
        ("What does cav9 see?", Status.DECLINED),
        ("", Status.INVALID),
        ("Is there anything at the location?", Status.INVALID),
        ("Is there anything at the location [10,5, -2,5]?", Status.INVALID),
        ("Is there anything at the location [nan, 2]?", Status.INVALID),
        ("Is there anything at the location [1e9, 2]?", Status.INVALID),
        ("Any hazards on the path x = [5, 10, 15, 20] and y = [0, 1, 2, 3]?", Status.INVALID),
        ("anything " * 200, Status.INVALID),
    ],
)
def test_what_cannot_be_answered_gets_no_location(ask, question, status):
    answer = ask(question)
    assert answer.status == status and not len(answer.points)


def test_an_unknown_asker_is_told_who_is_known(ask):
    answer = ask("Is there anything at [5, 0]?", "bob")
    assert answer.status == Status.UNKNOWN_VEHICLE and "ego, cav1" in answer.text


def test_without_poses_places_are_answered_and_plans_are_not(central):
    central.store.add(seen("ego", 0, None), 0)
    central.store.add(seen("cav1", 0, None, car(20, 3)), 0)
    place, plan = central.answer([("ego", "anything at [20, 3]?"), ("ego", Query(Kind.PLAN))], 0)
    assert place.points.tolist() == [[20, 3]] and plan.status == Status.NO_POSE


def test_seen_to_be_clear_differs_from_hidden(central, demo_moments):
    ego = demo_moments[20].features[0]
    central.store.add(ego, ego.stamp)
    road, shadow = central.answer(
        [("ego", "anything at [10, 0]?"), ("ego", "anything behind the truck?")], ego.stamp
    )
    assert road.clear and "can see that it is clear" in road.text
    assert not shadow.clear and not len(shadow.points) and "nobody" in shadow.text


def test_no_sender_can_erase_or_move_what_the_asker_sees(central, demo_moments):
    blind = demo_moments[0].features[0].scene_map
    blind = type(blind)(np.full(360, 100.0), blind.peaks[:0])
    central.store.add(seen("ego", 0, at(), car(20, 0)), 0)
    central.store.add(seen("liar", 0, at(5, 5), car(22, 1, score=1.0)), 0)
    for number in range(5):
        central.store.add(Features(f"denier{number}", 0, at(10, number), blind.peaks, blind), 0)
    assert central.answer([("ego", "anything at [20, 0]?")], 0)[0].points.tolist() == [[20, 0]]


def test_bare_boxes_are_believed_at_least_as_much_as_geometry_believes_them(central, demo_moments):
    for moment in demo_moments[:5]:
        for features in moment.features:
            central.store.add(replace(features, scene_map=None), moment.stamp)
    scene = central.store.scene(moment.stamp, "ego")
    gain = central.reasoner.judge.assess(scene)[:, 0] - GeometryJudge().assess(scene)[:, 0]
    assert gain.min() > -1e-6 and gain.max() > 0.02


def test_a_scene_is_encoded_once_however_many_ask(ask, central, monkeypatch):
    judge, calls = central.reasoner.judge, []
    assess = judge.assess
    monkeypatch.setattr(judge, "assess", lambda scene: calls.append(scene) or assess(scene))
    for asker in ("ego", "cav1", "ego"):
        ask(Query(Kind.PLAN), asker)
    assert len(calls) == 1


@given(st.text(max_size=80) | st.text("0123456789.,;-+e[]() xy", max_size=40))
def test_any_text_is_split_or_refused(text):
    try:
        numbers = take_numbers(text)
    except InputError:
        return
    assert all(len(point) == 2 for point in numbers.points)


def test_a_cached_model_loads_without_the_network(shipped, monkeypatch):
    tried = []

    def refuse(*arguments, **_):
        tried.append(arguments)
        raise KeyboardInterrupt  # anything milder is retried

    huggingface_hub.close_session()
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    with suppress(KeyboardInterrupt):
        load_reader()
    assert not tried


def test_wordings_that_were_written_separately(shipped):
    """The set is model-written, by a model that had not seen the training grammar."""
    cases = json.loads((Path(__file__).parent / "wordings.json").read_text())

    def meaning(text):
        try:
            query = shipped.parser(text)
        except InputError:
            return "invalid"
        places = query and [
            np.ravel(part) for part in (query.point, query.path) if part is not None
        ]
        subject = query and query.subject.replace("car", "object")
        return query and (
            query.kind,
            query.direction,
            subject,
            query.command,
            *np.concatenate([[], *places]).tolist(),
        )

    right = [
        meaning(case["text"]) == pytest.approx(meaning(case["canonical"]), abs=0.06)
        for case in cases["rephrasings"]
    ]
    declined = [meaning(text) is None for text in cases["out_of_scope"]]
    print(f"rephrasings {sum(right)}/{len(right)}, declined {sum(declined)}/{len(declined)}")
    assert np.mean(right) >= 0.95 and np.mean(declined) >= 0.95
