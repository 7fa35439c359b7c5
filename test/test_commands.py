import json

import numpy as np
import pytest
import torch
from builders import car, untrained_paper_network, v2v_llm

from v2v_llm_ros.cli.main import COMMANDS, main
from v2v_llm_ros.datasets.catalogue import find_clips
from v2v_llm_ros.datasets.steps import read_steps
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.evaluation import qa_files
from v2v_llm_ros.evaluation.moments import Moment
from v2v_llm_ros.evaluation.questions import make_questions


def output(capsys, *arguments):
    assert main(list(map(str, arguments))) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as ended:
        main([command, "--help"])
    assert ended.value.code == 0 and f"v2v-llm {command}" in capsys.readouterr().out


def test_detect_prints_a_line_a_file_with_either_preset(tmp_path, demo_frames, capsys):
    demo_frames[20].views[1].points.tofile(tmp_path / "a.bin")
    (tmp_path / "empty.bin").touch()
    full, empty = map(
        json.loads,
        output(capsys, "detect", tmp_path / "a.bin", tmp_path / "empty.bin", "--json").splitlines(),
    )
    assert {box["class"] for box in full["boxes"]} == {"vehicle", "pedestrian"}
    assert list(full["boxes"][0]) == ["x", "y", "z", "l", "w", "h", "yaw", "score", "class"]
    assert empty["status"] == "no_data"
    torch.save(untrained_paper_network().state_dict(), tmp_path / "net.pth")
    official = json.loads(
        output(capsys, "detect", tmp_path / "a.bin", "--weights", tmp_path / "net.pth", "--json")
    )
    assert official["status"] == "ok" and official["boxes"] != full["boxes"]


def step(stamp, *boxes, questions=()):
    agents = [
        {"id": "ego", "pose": [8 * stamp, 0, 0, 0, 0, 0, 1], "boxes": [box[:8] for box in boxes]}
    ]
    return json.dumps(
        {
            "stamp": stamp,
            "agents": agents,
            "questions": [{"asker": "ego", "text": text} for text in questions],
        }
    )


def test_answer_reads_windows_files_and_restarts_when_the_stamp_goes_back(tmp_path, capsys):
    asked = [
        "Is there anything at the location [30, 8]?",
        "What is the suggested future trajectory to avoid collision with nearby objects?",
    ]
    lines = [
        step(0, car(30, 8)),
        step(0.1, car(30, 8), questions=asked),
        "",
        step(0, questions=asked[:1]),
    ]
    (tmp_path / "s.jsonl").write_bytes(("\ufeff" + "\r\n".join(lines)).encode())
    first, second, third = (
        json.loads(line)["answers"]
        for line in output(capsys, "answer", tmp_path / "s.jsonl").splitlines()
    )
    assert first == [] and [len(answer["points"]) for answer in (*second, *third)] == [1, 6, 0]
    assert {answer["status"] for answer in (*second, *third)} == {"ok"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (step(0).replace("boxes", "boxs"), "boxs"),
        (step(0).replace("questions", "question"), "question"),
        (step(0, car(float("nan"), 0)), "boxes"),
        (step(0, car(5, 0, score=80)), "score from 0 to 1"),
        (step(0, *[car(5, 0)] * 501), "500"),
        ("{", "JSON"),
    ],
)
def test_a_bad_step_names_its_line_and_cause(line, cause):
    with pytest.raises(InputError, match=f"line 2.*{cause}"):
        list(read_steps([step(0).encode(), line.encode()], "steps"))


def test_simulate_then_make_qa_then_eval(tmp_path, capsys):
    output(capsys, "simulate", tmp_path / "bag", "--duration", 3.4, "--scene", "demo")
    assert len(find_clips(tmp_path / "bag")[0].frames) == 34
    output(capsys, "make-qa", tmp_path / "bag", "--out", tmp_path / "qa")
    rows = json.loads(
        output(
            capsys,
            "eval",
            tmp_path / "bag",
            "--qa",
            tmp_path / "qa",
            "--json",
            "--plot",
            tmp_path / "p.png",
        )
    )
    model = rows["compact"]
    assert {
        "Q1 F1",
        "Q2 F1",
        "Q3 F1",
        "Q4 F1",
        "L2 m",
        "collision % at 3 s",
        "AP",
        "bytes",
    } <= model.keys()
    assert (
        model["Q1 F1"]["value"] > rows["geometry, alone"]["Q1 F1"]["value"]
        and model["bytes"]["value"] <= 1398
    )
    assert "L2 m" in rows["constant velocity"] and (tmp_path / "p.png").stat().st_size > 5000


def test_the_authors_json_round_trips_with_their_words_and_frame(tmp_path, demo_moments):
    moments = [Moment(m.stamp, m.features, m.labels) for m in (*demo_moments, *demo_moments[-2:])]
    written = make_questions(moments)
    qa_files.write_questions(tmp_path, [(moments, written)])
    read = qa_files.read_questions([tmp_path], [len(moments)])[0]
    for ours, back in zip(
        sorted(written[0], key=lambda q: q.number),
        sorted(read[0], key=lambda q: q.number),
        strict=True,
    ):
        assert (back.number, back.asker, back.query.direction) == (
            ours.number,
            ours.asker,
            ours.query.direction,
        )
        np.testing.assert_allclose(back.truth, ours.truth, atol=0.1)
    for record in json.loads(next(tmp_path.glob("*v5bs.json")).read_text()):
        text = record["conversations"][0]["value"]
        y = json.loads(record["sample_box_center_str"])[1]
        assert not ("right" in text and y < 0) and not ("left" in text and y > 0)


def test_doctor_with_no_graph():
    printed = v2v_llm("doctor", "--listen", 0.5).stdout
    assert "device: " in printed and "No node of this package" in printed
