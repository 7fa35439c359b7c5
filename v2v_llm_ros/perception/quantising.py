"""The detector's convolutions in 8 bits, which needs the range of every channel of every map."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from v2v_llm_ros import int8
from v2v_llm_ros.perception.network import PointPillars
from v2v_llm_ros.perception.pillars import pillarise
from v2v_llm_ros.perception.sparse_start import SparseStart
from v2v_llm_ros.perception.visibility import ground_shift

LEAST_RANGE = 0.1  # for a channel that was nearly silent while it was measured


@torch.no_grad()
def measure_ranges(network: PointPillars, clouds: Iterable[np.ndarray]) -> Tensor:
    """For each convolution in turn, the highest value of each channel in, then of each out."""
    network, device = copy.deepcopy(network), network.cls_head.weight.device
    network.freeze(device, torch.float32)
    highest = dict.fromkeys(network.convolutions().values(), torch.tensor(LEAST_RANGE))

    def note(conv: Any, inputs: tuple[Tensor], output: Tensor) -> None:
        now = torch.cat([each.amax(dim=(0, 2, 3)) for each in (*inputs, output)])
        highest[conv] = torch.maximum(highest[conv], now.cpu())

    for conv in highest:
        conv.register_forward_hook(note)
    for cloud in clouds:
        network(pillarise([cloud], ground_shift(cloud)).to(device))
    return torch.cat(list(highest.values()))


def quantise(network: PointPillars, dtype: torch.dtype) -> SparseStart:
    """For a frozen float32 network. Its first stage, which is the most delicate, takes `dtype`.

    The network's `heads` then take what the result makes of the pillars.
    """
    assert network.ranges is not None
    convolutions, first = network.convolutions(), network.backbone.blocks[0]
    assert isinstance(first, nn.Sequential)
    sizes = [n for conv in convolutions.values() for n in (conv.in_channels, conv.out_channels)]
    parts = network.ranges.split(sizes)
    for (name, conv), given, made in zip(
        convolutions.items(), parts[::2], parts[1::2], strict=True
    ):
        if conv is first[-3] and isinstance(conv, nn.Conv2d):
            first[-3] = int8.Entry(conv, made)
        elif conv not in first:
            network.set_submodule(name, int8.Conv(conv, given, None if "_head" in name else made))
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.ReLU) and layer not in list(first)[:-1]:
            network.set_submodule(name, nn.Identity())
    start = SparseStart(network, dtype)
    first.to(dtype)
    return start
