"""V2X-ViT (Xu et al., 2022): attention across agents by their type, then windows of three sizes."""

import torch
from torch import Tensor, nn

from v2v_llm_ros.baselines.attention import (
    DEPTH,
    Senders,
    WindowAttention,
    across_agents,
    feed_forward,
    heads_for,
    silent,
)

WINDOWS = {4: 16, 8: 32, 16: 64}  # each size, and that of its heads
DROPOUT = 0.3
TYPES = 2  # vehicle and roadside unit


class _AgentAttention(nn.Module):
    """Each type of agent has its own projections, and each pair of types its own relation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = heads_for(width, 32)
        self.qkv = nn.ModuleList(nn.Linear(width, 3 * width) for _ in range(TYPES))
        self.out = nn.ModuleList(silent(nn.Linear(width, width)) for _ in range(TYPES))
        unchanged = torch.eye(width // self.heads).repeat(TYPES, TYPES, 2, self.heads, 1, 1)
        self.relations = nn.Parameter(unchanged)  # for keys, and for values

    def forward(self, maps: Tensor, types: list[int], wanted: int) -> Tensor:
        """The result for the first `wanted` agents."""
        projected = torch.stack(
            [self.qkv[kind](each) for kind, each in zip(types, maps, strict=True)]
        )
        qkv = projected.flatten(1, 2).unflatten(-1, (3, self.heads, -1))  # agent, cell, 3, head, d
        related = {
            kind: torch.einsum("acphd,aphde->pache", qkv[:, :, 1:], self.relations[kind, types])
            for kind in set(types[:wanted])
        }
        mixed = [
            self.out[kind](across_agents(qkv[k, None, :, 0], *related[kind][:, None]).flatten(2))
            for k, kind in enumerate(types[:wanted])
        ]
        return torch.cat(mixed).view(wanted, *maps.shape[1:])


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.before_agents, self.agents = nn.LayerNorm(width), _AgentAttention(width)
        self.before_windows = nn.LayerNorm(width)
        self.windows = nn.ModuleList(WindowAttention(width, *pair) for pair in WINDOWS.items())
        self.split = nn.Sequential(
            nn.Linear(width, width),
            nn.LayerNorm(width),
            nn.ReLU(),
            nn.Linear(width, len(WINDOWS) * width),
        )
        self.dropout, self.feed_forward = nn.Dropout(DROPOUT), feed_forward(width, DROPOUT)

    def forward(self, maps: Tensor, types: list[int], wanted: int) -> Tensor:
        maps = maps[:wanted] + self.agents(self.before_agents(maps), types, wanted)
        normed = self.before_windows(maps)
        branches = torch.stack([window(normed) for window in self.windows], dim=-2)
        pooled = branches.sum(dim=-2).mean(dim=(1, 2), keepdim=True)
        shares = self.split(pooled).unflatten(-1, (len(WINDOWS), -1)).softmax(dim=-2)
        maps = maps + self.dropout((branches * shares).sum(dim=-2))
        return maps + self.feed_forward(maps)


class V2xVit(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.delay = silent(nn.Linear(width, width))
        self.blocks = nn.ModuleList(_Block(width) for _ in range(DEPTH))

    def forward(self, maps: Tensor, senders: Senders) -> Tensor:
        rates = torch.logspace(0, -4, maps.shape[-1] // 2, device=maps.device)
        phases = senders.delay[:, None] * rates
        encoding = self.delay(torch.cat([phases.sin(), phases.cos()], dim=1).to(maps.dtype))
        maps, types = maps + encoding[:, None, None], senders.roadside.tolist()
        for block in self.blocks:  # only the asker's map leaves the last block
            maps = block(maps, types, 1 if block is self.blocks[-1] else len(maps))
        return maps[0]
