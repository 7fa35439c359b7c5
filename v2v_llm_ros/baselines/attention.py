"""What the intermediate fusion methods share. Maps are (agents, H, W, C), the asker's first.

The methods' published sizes are for 256 channels. A narrower map keeps the size of each head, and
has fewer of them.
"""

from typing import NamedTuple

import torch
from einops import rearrange
from torch import Tensor, nn

DEPTH = 3


class Senders(NamedTuple):
    """What is known of each map's agent."""

    roadside: Tensor  # (agents,) 0 or 1
    delay: Tensor  # (agents,) sweeps by which it is older than the asker's


def heads_for(width: int, head_size: int) -> int:
    return max(width // head_size, 1)


def across_agents(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Attention within each cell. (I, ..., D) queries meet (I or 1, J, ..., D) keys and values."""
    logits = (queries[:, None] * keys).sum(dim=-1, keepdim=True) * queries.shape[-1] ** -0.5
    return (logits.softmax(dim=1) * values).sum(dim=1)


def silent(layer: nn.Linear) -> nn.Linear:
    """Starts at zero, so that a new residual block leaves the trained detector's maps alone."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def feed_forward(width: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.LayerNorm(width),
        nn.Linear(width, width),
        nn.GELU(),
        silent(nn.Linear(width, width)),
        nn.Dropout(dropout),
    )


class WindowAttention(nn.Module):
    """Self-attention within square windows, with a learned bias for each relative position.

    With `joint`, a window holds every agent's cells. With `sparse`, its cells are spread over the
    whole map as a grid.
    """

    offsets: Tensor

    def __init__(
        self, width: int, size: int, head_size: int, joint: bool = False, sparse: bool = False
    ) -> None:
        super().__init__()
        self.size, self.heads, self.joint = size, heads_for(width, head_size), joint
        self.maps = "a (i y) (j x) c" if sparse else "a (y i) (x j) c"
        self.windows = "(y x) (a i j) c" if joint else "(a y x) (i j) c"
        self.qkv, self.out = nn.Linear(width, 3 * width, False), silent(nn.Linear(width, width))
        # The last index is whether the two cells are of one agent, so any number of agents fits.
        self.bias = nn.Parameter(torch.zeros(self.heads, (2 * size - 1) ** 2, 2))
        cells = torch.cartesian_prod(torch.arange(size), torch.arange(size))
        rows, columns = (cells[:, None] - cells + size - 1).unbind(dim=-1)
        self.register_buffer("offsets", rows * (2 * size - 1) + columns, persistent=False)
        if joint and not sparse:  # begins by looking at the same cell, in every agent's map
            self.bias.data[:, self.offsets[0, 0]] = 4

    def forward(self, maps: Tensor) -> Tensor:
        (agents, height, width, _), size = maps.shape, self.size
        maps = nn.functional.pad(maps, (0, 0, 0, -width % size, 0, -height % size))
        shape = {"a": agents, "i": size, "j": size, "y": maps.shape[1] // size}
        windows = rearrange(maps, f"{self.maps} -> {self.windows}", **shape)
        qkv = rearrange(
            self.qkv(windows), "b t (three h d) -> three b h t d", three=3, h=self.heads
        )
        same = torch.eye(agents if self.joint else 1, dtype=torch.long, device=maps.device)
        bias = self.bias[:, self.offsets[:, None], same[:, None, :, None]]
        bias = rearrange(bias, "h a s b t -> 1 h (a s) (b t)").to(qkv.dtype)
        # Written out, because with a trained bias the library's own falls back to float32.
        mixed = ((qkv[0] * qkv.shape[-1] ** -0.5) @ qkv[1].mT + bias).softmax(dim=-1) @ qkv[2]
        mixed = self.out(rearrange(mixed, "b h t d -> b t (h d)"))
        return rearrange(mixed, f"{self.windows} -> {self.maps}", **shape)[:, :height, :width]
