"""How long and how fast to train."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    steps: int
    """Optimiser steps."""
    batch: int
    """Samples a step in each process."""
    learning_rate: float
    """The peak of a cosine schedule."""
    validate_every: int
    """Steps between validations, each of which saves a checkpoint."""
    weight_decay: float = 0.01
    """AdamW's decay."""
    seed: int = 0
    """Fixes the data and the initial weights."""
    workers: int = 0
    """Extra processes that make batches."""
    bfloat16: bool = False
    """Mixed precision: faster on GPUs and on CPUs with AVX-512 BF16."""
