"""The first convolution straight from the pillars, on a CPU. Nine cells in ten are empty."""

import torch
from torch import Tensor, nn

from v2v_llm_ros.compiled import Floats, Indices, compiled
from v2v_llm_ros.perception import presets as grid
from v2v_llm_ros.perception.network import PointPillars
from v2v_llm_ros.perception.pillars import Pillars

ROWS, COLUMNS = grid.ROWS // 2, grid.COLUMNS // 2


@compiled
def _spread(encoded: Floats, cells: Indices, weight: Floats, result: Floats) -> None:
    """Adds each pillar to the outputs that see it, for a 3x3 kernel with a stride of 2."""
    width = encoded.shape[1]
    for pillar, cell in enumerate(cells):
        row, column = divmod(cell, grid.COLUMNS)
        for i in range(row // 2, min((row + 3) // 2, ROWS)):
            for j in range(column // 2, min((column + 3) // 2, COLUMNS)):
                out, tap = result[i * COLUMNS + j], (row + 1 - 2 * i) * 3 + column + 1 - 2 * j
                for k in range(0, width, 4):  # four at a time, which saves loads and stores
                    a, b = encoded[pillar, k], encoded[pillar, k + 1]
                    c, d = encoded[pillar, k + 2], encoded[pillar, k + 3]
                    at = tap * width + k
                    wa, wb, wc, wd = weight[at], weight[at + 1], weight[at + 2], weight[at + 3]
                    for m in range(len(out)):
                        out[m] += a * wa[m] + b * wb[m] + c * wc[m] + d * wd[m]


class SparseStart:
    """Takes the first convolution out of a frozen float32 network, and stands in for `scatter`."""

    def __init__(self, network: PointPillars, dtype: torch.dtype) -> None:
        name, conv = next(iter(network.convolutions().items()))
        network.set_submodule(name, nn.Identity())
        assert conv.bias is not None
        self.encoder, self.bias, self.dtype = network.encoder, conv.bias, dtype
        self.weight = conv.weight.permute(2, 3, 1, 0).flatten(0, 2).contiguous().numpy()

    def __call__(self, pillars: Pillars) -> Tensor:
        """For one cloud."""
        result = self.bias.repeat(ROWS * COLUMNS, 1)
        _spread(self.encoder(pillars).numpy(), pillars.cells.numpy(), self.weight, result.numpy())
        return result.to(self.dtype).view(1, ROWS, COLUMNS, -1).permute(0, 3, 1, 2)
