"""Trains the reader on generated wordings."""

from pathlib import Path
from random import Random

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from v2v_llm_ros.reasoning.reader import CHOICES, Reader
from v2v_llm_ros.training import wordings

Batch = tuple[Tensor, dict[str, Tensor]]
IGNORED = -100


class _Objective(nn.Module):
    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self.reader = reader

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        ids, truth = batch
        device = self.reader.llm.device
        losses = {
            name: nn.functional.cross_entropy(
                logits, truth[name].to(device), reduction="sum", label_smoothing=0.02
            )
            / len(ids)
            for name, logits in self.reader(ids.to(device)).items()
        }
        return {
            "kind": losses.pop("kind"),
            "details": 0.6 * torch.stack(list(losses.values())).sum(),
        }


class ReaderTask:
    kind = "reader"

    def __init__(self, reader: Reader) -> None:
        self.reader, self.model = reader, _Objective(reader)

    def rates(self) -> list[tuple[list[nn.Parameter], float]]:
        return [([p for p in self.reader.parameters() if p.requires_grad], 1.0)]

    def batch(self, seed: int, size: int) -> Batch:
        """Wordings of a similar length, so that little of the batch is padding."""
        rng = Random(seed)
        drawn = sorted((wordings.draw(rng) for _ in range(4 * size)), key=lambda pair: len(pair[0]))
        start = rng.choice((0, 0, 1, 1, 2, 2, 3)) * size
        texts, meanings = zip(*drawn[start : start + size], strict=True)
        ids = pad_sequence([torch.tensor(self.reader.token_ids(text)) for text in texts], True, -1)
        return ids, {
            name: torch.tensor([options.index(m[name]) if name in m else IGNORED for m in meanings])
            for name, options in CHOICES.items()
        }

    def validate(self) -> float:
        """The share of unseen draws in which every choice is right."""
        right = []
        for seed in range(24):
            ids, truth = self.batch(seed, 16)
            logits = self.reader(ids.to(self.reader.llm.device))
            agree = [
                (logits[n].argmax(dim=1).cpu() == t) | (t == IGNORED) for n, t in truth.items()
            ]
            right.append(torch.stack(agree).all(dim=0))
        return torch.cat(right).float().mean().item()

    def save(self, path: Path) -> None:
        self.reader.save(path)
