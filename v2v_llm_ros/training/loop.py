"""The one training loop: seeded, resumable, validated, and spread over processes by Accelerate."""

import gc
import logging
import math
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

import torch
from accelerate import Accelerator
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from v2v_llm_ros import devices
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.training.settings import Schedule

log = logging.getLogger(__name__)
WARM_UP = 0.03  # of the steps


class Task(Protocol):
    kind: str  # names the weight file

    @property
    def model(self) -> nn.Module:
        """Maps a batch to a dictionary of losses, which are summed."""

    def rates(self) -> list[tuple[list[nn.Parameter], float]]:
        """The parameters to train, in groups, each with its share of the learning rate."""

    def batch(self, seed: int, size: int) -> Any:
        """Depends on nothing but its arguments, so that a resumed run sees the same data."""

    def validate(self) -> float:
        """A score on held-out data; higher is better."""

    def save(self, path: Path) -> None: ...


class _Batches(Dataset[Any]):
    def __init__(self, make: Callable[[int, int], Any], schedule: Schedule) -> None:
        self.make, self.schedule = make, schedule

    def __getitem__(self, index: int) -> Any:
        # Seeds below 2**32 are left to validation and evaluation.
        return self.make((self.schedule.seed + 1) * 2**32 + index, self.schedule.batch)


def _pace(step: int, steps: int) -> float:
    return min((step + 1) / (WARM_UP * steps), 0.5 + 0.5 * math.cos(math.pi * step / steps))


def train(task: Task, schedule: Schedule, folder: Path, about: str = "") -> Path:
    """Returns the best weight file. Running it again on the same folder resumes the run.

    `about` describes the data and starting weights, so that a different run is not resumed.
    """
    gpu = torch.cuda.is_available()
    accelerator = Accelerator(cpu=not gpu, mixed_precision="no")
    halved = schedule.bfloat16 and devices.fast_dtype(accelerator.device) == torch.bfloat16
    torch.backends.cudnn.benchmark = True
    devices.keep_freed_memory()
    groups = task.rates()
    task.model.to(accelerator.device)
    trained = {name: p for name, p in task.model.named_parameters() if p.requires_grad}
    optimiser = torch.optim.AdamW(
        [{"params": parameters} for parameters, _ in groups],
        weight_decay=schedule.weight_decay,
        fused=gpu,
    )
    best_path, last_path = folder / f"{task.kind}.safetensors", folder / f"{task.kind}.resume"
    identity = {**asdict(schedule), "workers": 0, "about": about}
    start, best = 0, -math.inf
    if last_path.exists():
        saved = torch.load(last_path, "cpu", weights_only=True)
        if saved["identity"] != identity:
            raise InputError(f"{folder} holds a run with other settings; choose another --out")
        task.model.load_state_dict({**task.model.state_dict(), **saved["model"]})
        optimiser.load_state_dict(saved["optimiser"])
        start, best = saved["step"], saved["best"]
        log.info("resuming at step %d", start)
    elif best_path.exists():
        raise InputError(f"{best_path} exists and would be overwritten; choose another --out")
    model = accelerator.prepare(task.model)
    ranks, leader = accelerator.num_processes, accelerator.is_main_process
    batches = DataLoader(
        _Batches(task.batch, schedule),
        batch_size=None,
        sampler=range(start * ranks + accelerator.process_index, schedule.steps * ranks, ranks),
        num_workers=schedule.workers,
        pin_memory=gpu,
        worker_init_fn=lambda _: gc.freeze(),
    )
    board = SummaryWriter(folder / "logs" / task.kind, purge_step=start) if leader else None
    bar = tqdm(batches, task.kind, schedule.steps, initial=start, mininterval=5, disable=not leader)

    def checkpoint(step: int, best: float) -> float:
        task.model.eval()
        with torch.no_grad():
            score = task.validate()
        log.info("step %d: validation score %.4f", step, score)
        if board:
            board.add_scalar("validation", score, step)
        if score > best:
            task.save(best_path)
        frozen = dict(task.model.named_parameters()).keys() - trained.keys()
        state = {k: v for k, v in task.model.state_dict().items() if k not in frozen}
        progress = {"identity": identity, "step": step, "best": max(best, score)}
        partial = last_path.with_suffix(".partial")
        torch.save({**progress, "model": state, "optimiser": optimiser.state_dict()}, partial)
        partial.replace(last_path)
        return max(best, score)

    if leader and start == 0:
        best = checkpoint(0, best)  # so that fine-tuning never ends worse than it began
    gc.collect()  # a forked worker must not be the one to free CUDA memory
    model.train()
    for step, batch in enumerate(bar, start):
        torch.manual_seed(schedule.seed * 2**32 + step * ranks + accelerator.process_index)
        for group, (_, share) in zip(optimiser.param_groups, groups, strict=True):
            group["lr"] = schedule.learning_rate * share * _pace(step, schedule.steps)
        with torch.autocast(accelerator.device.type, torch.bfloat16, halved):
            losses = model(batch)
        accelerator.backward(sum(losses.values()))
        nn.utils.clip_grad_norm_(trained.values(), 2.0)
        optimiser.step()
        optimiser.zero_grad()
        if board and step % 20 == 0:
            values = {name: loss.item() for name, loss in losses.items()}
            bar.set_postfix(values, refresh=False)
            for name, value in values.items():
                board.add_scalar(f"loss/{name}", value, step)
        if leader and ((step + 1) % schedule.validate_every == 0 or step + 1 == schedule.steps):
            best = checkpoint(step + 1, best)
            model.train()
    if board:
        board.close()
    # The wrapper must go before the process group does, or freeing it can deadlock with Gloo.
    accelerator.wait_for_everyone()
    del model
    accelerator.free_memory()
    accelerator.end_training()
    return best_path
