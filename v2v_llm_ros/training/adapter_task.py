"""Trains the projectors, LoRA and the grounded head."""

import copy
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.utils.rnn import pad_sequence

from v2v_llm_ros.evaluation.moments import Moment
from v2v_llm_ros.evaluation.scores import RIGHT_WITHIN
from v2v_llm_ros.planning.pilot import Pilot
from v2v_llm_ros.reasoning.adapter import Adapter
from v2v_llm_ros.reasoning.grounded import GroundedReasoner
from v2v_llm_ros.reasoning.model_judge import ModelJudge
from v2v_llm_ros.reasoning.regions import SHAPES
from v2v_llm_ros.training.scene_examples import Example, scenes

MOST_OBJECTS = 48  # of a scene, drawn at random for each step
# Emulated errors have patterns that real ones do not, so on them the model is held near its prior.
RESTRAINT = 0.1
THRESHOLDS = np.arange(0.2, 0.56, 0.025)
CLEAR_GAIN = 0.02  # of F1; on a few held-out clips, a threshold that gains less is only lucky
SHAPE_OF_QUESTION = {1: 0, 2: 1, 3: 1, 4: 2}


class Batch(NamedTuple):
    objects: Tensor
    scenes: Tensor
    present: Tensor
    real: Tensor  # -1 for padding
    owners: Tensor  # each pair's index into the flattened objects
    pairs: Tensor
    emulated: Tensor


class _Objective(nn.Module):
    def __init__(self, adapter: Adapter) -> None:
        super().__init__()
        self.adapter = adapter

    def forward(self, given: Batch) -> dict[str, Tensor]:
        batch = Batch(*(part.to(next(self.parameters()).device) for part in given))
        states = self.adapter(batch.objects, batch.scenes, batch.present)
        counted = batch.real >= 0
        fits = self.adapter.match(
            states.flatten(0, 1)[batch.owners, 1:], batch.pairs[:, 1].long(), batch.pairs[:, 2:4]
        )
        prior = self.adapter.prior(batch.objects)[..., 0]
        correction = (states[..., 0] - prior) * batch.emulated[:, None]
        return {
            "prior": cross_entropy(prior[counted], batch.real[counted]),
            "restraint": RESTRAINT * correction[counted].square().mean(),
            "existence": cross_entropy(states[..., 0][counted], batch.real[counted]),
            "match": cross_entropy(fits, batch.pairs[:, 4], reduction="sum") / max(len(fits), 1),
        }


def _thinned(example: Example, rng: Random) -> Example:
    count = len(example.real)
    kept = np.array(rng.sample(range(count), min(count, MOST_OBJECTS)))
    renumbered = np.full(count, -1)
    renumbered[kept] = np.arange(len(kept))
    pairs = example.pairs.copy()
    pairs[:, 0] = renumbered[pairs[:, 0].astype(int)]
    tokens = example.tokens._replace(objects=example.tokens.objects[kept])
    return Example(tokens, example.real[kept], pairs[pairs[:, 0] >= 0], example.emulated)


class AdapterTask:
    kind = "adapter"

    def __init__(
        self, adapter: Adapter, training: list[Example], held_out: list[list[Moment]]
    ) -> None:
        self.adapter, self.training, self.model = adapter, training, _Objective(adapter)
        self.first_thresholds = np.array(adapter.config.thresholds)
        self.held_out = [found for clip in held_out for found in scenes(clip, Random(0))]

    def rates(self) -> list[tuple[list[nn.Parameter], float]]:
        trained = [(name, p) for name, p in self.adapter.named_parameters() if p.requires_grad]
        shares = [
            0.3 if "lora" in name else 10.0 if "score_prior" in name else 1.0 for name, _ in trained
        ]
        return [
            ([p for (_, p), its in zip(trained, shares, strict=True) if its == share], share)
            for share in sorted(set(shares))
        ]

    def batch(self, seed: int, size: int) -> Batch:
        rng = Random(seed)
        chosen = [_thinned(example, rng) for example in rng.choices(self.training, k=size)]

        def padded(arrays: list[np.ndarray], fill: float = 0) -> Tensor:
            return pad_sequence(
                [torch.tensor(array, dtype=torch.float32) for array in arrays], True, fill
            )

        real = padded([e.real for e in chosen], -1)
        agents = padded([np.ones(len(e.tokens.scenes)) for e in chosen])
        owners = np.concatenate(
            [row * real.shape[1] + e.pairs[:, 0].astype(int) for row, e in enumerate(chosen)]
        )
        return Batch(
            padded([e.tokens.objects for e in chosen]),
            padded([e.tokens.scenes for e in chosen]),
            torch.cat([real >= 0, agents > 0], dim=1),
            real,
            torch.tensor(owners),
            torch.tensor(np.concatenate([e.pairs for e in chosen])),
            torch.tensor([e.emulated for e in chosen]),
        )

    def validate(self) -> float:
        """Mean F1 over the region shapes, each at its best threshold, which the adapter keeps."""
        judge = ModelJudge(copy.deepcopy(self.adapter), next(self.adapter.parameters()).device)
        judge.thresholds = (THRESHOLDS[0],) * SHAPES
        reasoner, counts = GroundedReasoner(judge, Pilot()), np.zeros((SHAPES, 2, len(THRESHOLDS)))
        for moment, scene, asked in self.held_out:
            ego = scene.index(moment.features[0].sender)
            for question, answer in zip(
                asked, reasoner.answer(scene, [(ego, q.query) for q in asked]), strict=True
            ):
                given = np.reshape(answer.confidences, (-1, 1)) > THRESHOLDS
                near = (
                    np.linalg.norm(answer.points[:, None] - question.truth, axis=-1) < RIGHT_WITHIN
                ).any(axis=1)
                counts[SHAPE_OF_QUESTION[question.number]] += [
                    2 * given[near].sum(axis=0),
                    given.sum(axis=0) + len(question.truth),
                ]
        f1 = counts[:, 0] / counts[:, 1].clip(1)
        usual = np.isclose(THRESHOLDS, self.first_thresholds[:, None])
        best = (f1 + CLEAR_GAIN * usual).argmax(axis=1)
        chosen = tuple(THRESHOLDS[best].round(3).tolist())
        self.adapter.config = replace(self.adapter.config, thresholds=chosen)
        return float(f1[range(SHAPES), best].mean())

    def save(self, path: Path) -> None:
        self.adapter.save(path)
