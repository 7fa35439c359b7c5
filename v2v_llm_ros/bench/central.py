"""The LLM node's work for one step, from payloads to answers, and the paper's way beside it."""

import itertools
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from v2v_llm_ros import devices
from v2v_llm_ros.assembly import load_central
from v2v_llm_ros.bench.timing import Row, measure, measure_stages
from v2v_llm_ros.datasets.clips import FRAME_PERIOD
from v2v_llm_ros.evaluation.moments import Moment, perceive
from v2v_llm_ros.features import codec
from v2v_llm_ros.fusion.scene import Scene
from v2v_llm_ros.paper.model import PaperConfig, PaperModel
from v2v_llm_ros.paper.reasoner import PaperReasoner, prompt_ids
from v2v_llm_ros.perception.detector import load_detector
from v2v_llm_ros.planning.pilot import Pilot
from v2v_llm_ros.reasoning.adapter import Adapter, AdapterConfig
from v2v_llm_ros.reasoning.central import Central, Request
from v2v_llm_ros.reasoning.grounded import GroundedReasoner
from v2v_llm_ros.reasoning.language_model import Backbone
from v2v_llm_ros.reasoning.model_judge import ModelJudge
from v2v_llm_ros.reasoning.planner import load_planner
from v2v_llm_ros.reasoning.queries import Kind, Query
from v2v_llm_ros.settings import DEFAULT_MODEL, ModelSettings
from v2v_llm_ros.simulation.recording import record
from v2v_llm_ros.simulation.scenarios import random_world

PROMPT_TOKENS, NEW_TOKENS = 600, 70  # the paper's plan
SEED, SECONDS = 4, 1.2
STAGES = ("decoding and tracking", "fusing", "tokens and the model", "planning and checks")


def _clip(vehicles: int, device: torch.device) -> list[Moment]:
    frames = (
        frame
        for frame, _ in record(
            random_world(SEED, SECONDS, vehicles, layout_kind="intersection"), SECONDS
        )
    )
    return perceive(frames, load_detector(None, device.type))


def _step(
    central: Central, clip: list[Moment], requests: list[Request]
) -> list[tuple[float, float]]:
    """The whole step, then each of STAGES, on a new scene each time."""
    packets = itertools.cycle(
        [(m, [codec.encode(features) for features in m.features]) for m in clip]
    )
    now, asker = 0.0, requests[0][0]

    def receive() -> None:
        nonlocal now
        moment, payloads = next(packets)
        now = moment.stamp
        if moment is clip[0]:
            central.store.clear()
        for features, payload in zip(moment.features, payloads, strict=True):
            central.store.add(replace(features, **codec.decode(*payload)._asdict()), now)

    def fuse() -> Scene:
        return central.store.scene(now, asker)  # kept until the data changes

    def judge() -> None:
        scene = fuse()
        central.reasoner.viewpoint(scene, scene.index(asker))

    stages = [receive, fuse, judge, lambda: central.answer(requests, now)]
    return measure_stages(stages, warm_up=round(SECONDS / FRAME_PERIOD))


def _stage_rows(name: str, stages: list[tuple[float, float]]) -> list[Row]:
    return [Row(f"{name}: {stage}", *timed) for stage, timed in zip(STAGES, stages, strict=True)]


def _generate(llm: Any, prompt: torch.Tensor) -> list[int]:
    mask = torch.ones(1, len(prompt), dtype=torch.long, device=prompt.device)
    options = {
        "do_sample": False,
        "max_new_tokens": NEW_TOKENS,
        "eos_token_id": None,
        "pad_token_id": 0,
    }
    return llm.generate(inputs_embeds=prompt[None], attention_mask=mask, **options)[0].tolist()


@torch.no_grad()
def _paper_rows(name: str, paper: PaperModel, device: torch.device) -> list[Row]:
    """The first row's baseline is the paper's way of making one plan."""
    decode = PaperReasoner(paper, device, False).decode
    question = prompt_ids(paper, Query(Kind.PLAN))
    decode.end = -1  # both sides write all their tokens
    prefix = paper.embed(
        paper.ids("A car is at [12.5, -3.0], and another is at [40.1, 2.2]. " * 40)[
            : PROMPT_TOKENS - len(question)
        ]
    )
    prompt = torch.cat([prefix, paper.embed(question)])
    baseline = measure(partial(_generate, paper.llm, prompt), 0, warm_up=1)[0]
    same = len(
        os.path.commonprefix(
            [decode(prefix, [question], NEW_TOKENS)[0], _generate(paper.llm, prompt)]
        )
    )  # type: ignore[type-var]
    return [
        Row(
            f"paper decoding, {name}, {count} at once",
            *measure(partial(decode, prefix, [question] * count, NEW_TOKENS), 0.5, 1),
            baseline * count,
            f"the first {same} of {NEW_TOKENS} tokens are the same"
            if count == 1
            else "the baseline takes them in turn",
        )
        for count in ((1, 16) if device.type == "cuda" else (1,))
    ]


def _large_rows(tokenizer_of: str, clip: list[Moment], device: torch.device) -> Iterator[Row]:
    """Llama 7B's shape with random weights, and all 32 layers under the grounded head."""
    shape, plan = LlamaConfig(vocab_size=49152), [("ego", Query(Kind.PLAN))]
    with device:
        llm = AutoModelForCausalLM.from_config(shape, dtype=torch.float16)
        paper = PaperModel(PaperConfig(tokenizer_of, rank=1), llm)
    decoding = _paper_rows("7B shape", paper, device)
    yield from (replace(row, note=f"random weights; {row.note}") for row in decoding)
    with tempfile.TemporaryDirectory() as folder, device:
        shape.save_pretrained(folder)
        adapter = Adapter(
            AdapterConfig(Backbone(folder, shape.num_hidden_layers, 1, pretrained=False))
        )
    central = Central(GroundedReasoner(ModelJudge(adapter, device), Pilot(load_planner().propose)))
    yield Row(
        "one plan, 7B shape",
        *_step(central, clip, list(plan))[0],
        decoding[0].baseline_ms,
        "random weights",
    )


def rows(settings: ModelSettings, large: bool) -> Iterator[Row]:
    device, base = devices.choose(settings.device), settings.base_model or DEFAULT_MODEL
    decoding = _paper_rows("135M", PaperModel(PaperConfig(base, rank=1)), device)
    yield from decoding
    central = load_central(settings)
    pair = _clip(2, device)
    papers_way = decoding[0].baseline_ms or 0
    whole, *stages = _step(central, pair, [("ego", Query(Kind.PLAN))])
    yield Row("one plan, 2 vehicles", *whole, papers_way)
    yield from _stage_rows("one plan", stages)
    for vehicles in (2, 8, 32):
        clip = pair if vehicles == 2 else _clip(vehicles, device)
        whole, *stages = _step(
            central, clip, [(features.sender, Query(Kind.PLAN)) for features in clip[0].features]
        )
        boxes = sum(len(each.detections) for moment in clip for each in moment.features) / len(clip)
        yield Row(
            f"plans for {vehicles} vehicles",
            *whole,
            papers_way * vehicles,
            f"{boxes:.0f} boxes a step",
        )
    yield from _stage_rows(f"plans for {vehicles}", stages)
    for count in (1, 10, 100):
        asked: list[Request] = [
            ("ego", f"Is there anything at the location [{k - 50}.0, {k % 7}.5]?")
            for k in range(count)
        ]
        yield Row(f"{count} questions a step", *_step(central, pair, asked)[0])
    wordings = (
        f"please check {'very ' * (k % 9)}carefully for {k * 'a'} car at [5, 1]"
        for k in itertools.count()
    )
    yield Row(
        "a wording met for the first time",
        *measure(lambda: central.parser and central.parser(next(wordings)), most=20),
    )
    if large:
        yield from _large_rows(base, pair, device)
