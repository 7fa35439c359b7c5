"""Gathers the data and the starting weights for each part, and trains it."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import torch
from joblib import Parallel, delayed
from tqdm import tqdm

from v2v_llm_ros import devices
from v2v_llm_ros.baselines import bev_planner
from v2v_llm_ros.baselines.methods import Method, with_network
from v2v_llm_ros.baselines.network import FusionNetwork, load_fusion_network
from v2v_llm_ros.datasets.catalogue import training_clips
from v2v_llm_ros.datasets.clips import Clip
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.evaluation.moments import Moment, perceive, perceive_clip
from v2v_llm_ros.evaluation.questions import FRAMES_AHEAD
from v2v_llm_ros.paper.model import PaperConfig, PaperModel, load_paper_model
from v2v_llm_ros.perception import far_field
from v2v_llm_ros.perception.detector import load_detector
from v2v_llm_ros.perception.network import load_network
from v2v_llm_ros.reasoning.adapter import Adapter, AdapterConfig, load_adapter
from v2v_llm_ros.reasoning.language_model import Backbone
from v2v_llm_ros.reasoning.planner import Planner, load_planner
from v2v_llm_ros.reasoning.reader import Reader, load_reader
from v2v_llm_ros.settings import DEFAULT_MODEL
from v2v_llm_ros.simulation.recording import record
from v2v_llm_ros.simulation.scenarios import random_world
from v2v_llm_ros.training import bev_planner_task, driving_examples, scene_examples, sweeps
from v2v_llm_ros.training.adapter_task import AdapterTask
from v2v_llm_ros.training.detector_task import DetectorTask, untrained
from v2v_llm_ros.training.far_field_task import FarObjective, simulated_clusters
from v2v_llm_ros.training.fusion_examples import recorded_meetings, simulated_meetings
from v2v_llm_ros.training.fusion_task import FusionTask
from v2v_llm_ros.training.loop import Task, train
from v2v_llm_ros.training.paper_task import PaperTask
from v2v_llm_ros.training.planner_task import Objective
from v2v_llm_ros.training.reader_task import ReaderTask
from v2v_llm_ros.training.rows_task import RowsTask, stacked
from v2v_llm_ros.training.settings import FUSION_PARTS, TrainSettings

log = logging.getLogger(__name__)
T = TypeVar("T")
ADAPTER_CLIPS, PLANNER_CLIPS, BEV_CLIPS, FAR_WORLDS = 600, 600, 300, 400
PAPER_CLIPS, PAPER_SECONDS = 120, 6.0
DETECTED_SHARE = 4  # one simulated clip in this many is seen by the real detector
HELD_OUT_SHARE = 6  # likewise, for validation
SIMULATED_TRUST = 0.5  # real drivers are less predictable than those that a planner learns from
READER = Backbone(layers=16, rank=8)


def _generate(
    make: Callable[[Any], T], items: Sequence[Any], settings: TrainSettings, what: str
) -> list[T]:
    jobs = Parallel(settings.workers or 1, return_as="generator")(map(delayed(make), items))
    return list(tqdm(jobs, what, len(items), mininterval=5))


def _seeds(settings: TrainSettings, usual: int) -> tuple[range, range]:
    """Training and validation worlds. Evaluation uses seeds below 2**32."""
    count, first = settings.clips or usual, (settings.seed + 1) * 2**32
    return range(first, first + count), range(
        first + 2**31, first + 2**31 + max(min(count // HELD_OUT_SHARE, 48), 1)
    )


def _split(clips: list[Clip]) -> tuple[list[Clip], list[Clip]]:
    """Whole clips are held out. A single clip gives up its last fifth."""
    if len(clips) == 1:
        frames, cut = clips[0].frames, len(clips[0].frames) * 4 // 5
        if cut == 0:
            raise InputError("training needs at least two frames")
        return [clips[0].part(0, cut)], [clips[0].part(cut, len(frames))]
    held_out = clips[1::HELD_OUT_SHARE]
    log.info("validating on %s", ", ".join(clip.name for clip in held_out))
    return [clip for index, clip in enumerate(clips) if index % HELD_OUT_SHARE != 1], held_out


def _with_clouds(settings: TrainSettings) -> tuple[list[Clip], list[Clip]]:
    clips = [clip for clip in training_clips(settings.data) if clip.has_clouds]
    if not clips:
        raise InputError("this part needs data with point clouds")
    return _split(clips)


def recorded_moments(
    settings: TrainSettings, message: str = "compact"
) -> Iterable[list[list[Moment]]]:
    """The training clips, then the held-out ones."""
    for clips in _split(training_clips(settings.data)):
        yield [
            perceive_clip(clip, partial(load_detector, settings.detector), message)
            for clip in tqdm(clips, "reading")
        ]


def _start(settings: TrainSettings, load: Callable[[str | None], T], make: Callable[[], T]) -> T:
    torch.manual_seed(settings.seed)
    if settings.start_from == "scratch":
        return make()
    return load(None if settings.start_from == "shipped" else settings.start_from)


def _backbone(settings: TrainSettings, usual: Backbone) -> Backbone:
    layers = usual.layers if settings.layers is None else settings.layers
    return Backbone(settings.base_model, layers, usual.rank, settings.pretrained)


def _base_override(settings: TrainSettings) -> str | None:
    return None if settings.base_model == DEFAULT_MODEL else settings.base_model


def detector_task(settings: TrainSettings) -> Task:
    network = _start(settings, load_network, partial(untrained, settings.preset))
    if not settings.data:
        return DetectorTask(network, sweeps.simulated_sweeps, sweeps.simulated_sweeps)
    return DetectorTask(
        network, *(partial(sweeps.recorded_sweeps, part) for part in _with_clouds(settings))
    )


def far_field_task(settings: TrainSettings) -> Task:
    if settings.data or settings.start_from != "scratch":
        raise InputError("the far field is trained only from scratch, on the simulator")
    parts = [
        _generate(simulated_clusters, seeds, settings, "simulating")
        for seeds in _seeds(settings, FAR_WORLDS)
    ]
    torch.manual_seed(settings.seed)
    return RowsTask(far_field.KIND, FarObjective(), *map(stacked, parts))


def _simulated_moments(weights: Path | None, seed: int) -> list[Moment]:
    detector = load_detector(weights) if seed % DETECTED_SHARE == 0 else None
    return scene_examples.roughened(scene_examples.simulated_clip(seed, detector), Random(seed))


def _simulated_scenes(weights: Path | None, seed: int) -> list[scene_examples.Example]:
    found = scene_examples.examples(_simulated_moments(weights, seed), Random(seed))
    return [example._replace(emulated=seed % DETECTED_SHARE != 0) for example in found]


def adapter_task(settings: TrainSettings) -> Task:
    load = partial(load_adapter, base_model=_base_override(settings))
    adapter = _start(
        settings, load, lambda: Adapter(AdapterConfig(_backbone(settings, Backbone())))
    )
    if settings.data:
        training, held_out = recorded_moments(settings)
        pool = [scene_examples.examples(clip, Random(settings.seed)) for clip in training]
    else:
        training_seeds, held_out_seeds = _seeds(settings, ADAPTER_CLIPS)
        pool = _generate(
            partial(_simulated_scenes, settings.detector), training_seeds, settings, "simulating"
        )
        held_out = _generate(
            partial(_simulated_moments, settings.detector), held_out_seeds, settings, "held out"
        )
    return AdapterTask(adapter, [example for clip in pool for example in clip], held_out)


def _drives(clips: list[list[driving_examples.Example]]) -> list[torch.Tensor]:
    if not any(clips):
        raise InputError("a planner needs clips with poses, each over five seconds long")
    return stacked(clips)


def _simulated_driving(seed: int) -> list[driving_examples.Example]:
    return list(driving_examples.simulated_driving(seed))


def planner_task(settings: TrainSettings) -> Task:
    if settings.data:
        parts = [
            [list(driving_examples.recorded_driving(clip)) for clip in clips]
            for clips in recorded_moments(settings)
        ]
    else:
        parts = [
            _generate(_simulated_driving, seeds, settings, "simulating")
            for seeds in _seeds(settings, PLANNER_CLIPS)
        ]
    planner = _start(settings, load_planner, Planner)
    planner.trust = 1.0 if settings.data else SIMULATED_TRUST
    return RowsTask("planner", Objective(planner), *map(_drives, parts))


def fusion_task(method: str, settings: TrainSettings) -> Task:
    """Every method starts from the same detector."""
    torch.manual_seed(settings.seed)
    network = FusionNetwork(load_network(settings.detector), method)
    if not settings.data:
        return FusionTask(network, simulated_meetings, simulated_meetings)
    return FusionTask(
        network, *(partial(recorded_meetings, part) for part in _with_clouds(settings))
    )


@cache
def _bev_maps(folder: Path) -> Method:
    return with_network(load_fusion_network(bev_planner.MAPS_FROM, folder), devices.choose())


def _simulated_bev(folder: Path, seed: int) -> list[driving_examples.Example]:
    return bev_planner_task.examples(_bev_maps(folder), bev_planner_task.simulated_frames(seed))


def bev_task(settings: TrainSettings) -> Task:
    if settings.data:
        parts = [
            [bev_planner_task.examples(_bev_maps(settings.out), clip.frames) for clip in clips]
            for clips in _with_clouds(settings)
        ]
    else:
        parts = [
            _generate(partial(_simulated_bev, settings.out), seeds, settings, "simulating")
            for seeds in _seeds(settings, BEV_CLIPS)
        ]
    training, held_out = map(_drives, parts)
    torch.manual_seed(settings.seed)
    objective = bev_planner_task.BevObjective(bev_planner.BevPlanner(training[0].shape[1:]))
    return RowsTask(bev_planner.KIND, objective, training, held_out)


def reader_task(settings: TrainSettings) -> Task:
    load = partial(load_reader, base_model=_base_override(settings))
    return ReaderTask(_start(settings, load, lambda: Reader(_backbone(settings, READER))))


def _simulated_with_maps(weights: Path | None, seed: int) -> list[Moment]:
    frames = (frame for frame, _ in record(random_world(seed, PAPER_SECONDS), PAPER_SECONDS))
    return perceive(frames, load_detector(weights), message="paper")


def paper_task(settings: TrainSettings) -> Task:
    """No weights ship for it, so it starts from scratch unless --start names some."""
    settings = replace(settings, start=settings.start or "scratch")
    config = PaperConfig(
        settings.base_model, earlier_frames=settings.earlier_frames, layers=settings.layers
    )
    paper = _start(
        settings,
        partial(load_paper_model, base_model=_base_override(settings)),
        partial(PaperModel, config),
    )
    if settings.data:
        training, held_out = recorded_moments(settings, message="paper")
    else:
        make = partial(_simulated_with_maps, settings.detector)
        training, held_out = (
            _generate(make, seeds, settings, "simulating")
            for seeds in _seeds(settings, PAPER_CLIPS)
        )
    return PaperTask(paper, training, held_out, new=settings.start == "scratch")


TASKS: dict[str, Callable[[TrainSettings], Task]] = {
    **{method: partial(fusion_task, method) for method in FUSION_PARTS[:-1]},
    bev_planner.KIND: bev_task,
    "paper": paper_task,
    "detector": detector_task,
    far_field.KIND: far_field_task,
    "adapter": adapter_task,
    "planner": planner_task,
    "reader": reader_task,
}


def train_part(kind: str, settings: TrainSettings) -> Path:
    schedule = settings.schedule(kind)
    settings.out.mkdir(parents=True, exist_ok=True)
    about = {
        name: str(value) for name, value in vars(settings).items() if name not in ("out", "workers")
    }
    return train(TASKS[kind](settings), schedule, settings.out, str(about))


def parts_for(settings: TrainSettings) -> list[str]:
    """The parts that the data can teach."""
    if settings.start_from not in ("shipped", "scratch"):
        raise InputError("a file given to --start holds one part; name that part instead of `all`")
    if not settings.data:
        return ["detector", "adapter", "planner", "reader"]
    clips = training_clips(settings.data)
    driven = all(
        any(
            c.frames[0].views[0].pose is not None and len(c.frames) > FRAMES_AHEAD + 1 for c in part
        )
        for part in _split(clips)
    )
    return (
        ["detector"] * any(clip.has_clouds for clip in clips) + ["adapter"] + ["planner"] * driven
    )
