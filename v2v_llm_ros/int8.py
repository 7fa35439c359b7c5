"""Layers that multiply 8-bit integers with oneDNN, for inference on a CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from v2v_llm_ros.compiled import Floats, compiled

LEVELS, MIDDLE = 255, 128
USUAL_ROWS = 64  # for which a linear layer lays out its weights
WEIGHT_LEVELS = 64  # with more, a CPU without VNNI overflows as it adds two products


def available(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def _in_steps(weight: Tensor) -> tuple[Tensor, Tensor]:
    """A row for each output channel, counted in steps; and the size of its step."""
    rows = weight.flatten(1)
    steps = rows.abs().amax(dim=1).clamp(min=1e-12) / WEIGHT_LEVELS
    return rows / steps[:, None], steps


def _rounded_evenly(rows: Tensor) -> Tensor:
    """Each row keeps its sum. On inputs that are all positive, an error in it would be a bias."""
    whole = rows.round()
    short = (rows - whole).sum(dim=1, keepdim=True).round()
    nearest_first = ((whole - rows) * short.sign()).argsort(stable=True).argsort()
    return (whole + short.sign() * (nearest_first < short.abs())).to(torch.int8)


class Entry(nn.Module):
    """From floats, to bytes that span zero to `made` in each channel. It takes over `conv`."""

    def __init__(self, conv: nn.Conv2d, made: Tensor) -> None:
        super().__init__()
        assert conv.bias is not None
        conv.weight.mul_((LEVELS / made)[:, None, None, None])
        conv.bias.mul_(LEVELS / made).add_(0.5)
        self.conv = conv

    def forward(self, x: Tensor) -> Tensor:
        return self.conv(x).clamp_(0, LEVELS).to(torch.uint8)


class Conv(nn.Module):
    """From bytes that span `given`, to bytes that span `made`, which is a ReLU; or else to floats.

    A transposed convolution's kernel must equal its stride.
    """

    def __init__(
        self, conv: nn.Conv2d | nn.ConvTranspose2d, given: Tensor, made: Tensor | None
    ) -> None:
        super().__init__()
        assert conv.bias is not None
        weight, bias = conv.weight.float(), conv.bias.float()
        self.spread, self.shape = 1, (conv.stride, conv.padding, (1, 1), 1)
        if conv.transposed:  # a 1x1 convolution for each place in the kernel
            self.spread, self.shape = conv.stride[0], ((1, 1), (0, 0), (1, 1), 1)
            weight = weight.permute(2, 3, 1, 0).reshape(-1, len(weight), 1, 1)
        rows, steps = _in_steps(weight * (given / LEVELS)[:, None, None])
        self.weight = _rounded_evenly(rows).view(weight.shape)
        gain = torch.ones_like(bias) if made is None else LEVELS / made
        self.steps = steps * gain.repeat(self.spread**2)
        self.bias = (bias * gain).repeat(self.spread**2)
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.dtype = torch.float32 if made is None else None
        self.packed: Any = None

    def forward(self, x: Tensor) -> Tensor:
        if self.packed is None:  # the best layout depends on the size of the input
            self.packed = torch.ops.onednn.qconv_prepack(
                self.weight, self.steps, 1.0, 0, *self.shape, x.shape
            )
        operands = (x, 1.0, 0, self.packed, self.steps, self.zeros, self.bias, *self.shape)
        y = torch.ops.onednn.qconv_pointwise(*operands, 1.0, 0, self.dtype, "none", [], "")
        if self.spread == 1:
            return y
        count, _, rows, columns = y.shape
        tiles = y.permute(0, 2, 3, 1).view(count, rows, columns, self.spread, -1).transpose(2, 3)
        spread = tiles.reshape(count, rows * self.spread, columns * self.spread, -1)
        return spread.permute(0, 3, 1, 2)


@compiled
def _rounded_rows(x: Floats) -> tuple[np.ndarray, Floats]:
    """Bytes around MIDDLE, and the size of a step for each row."""
    rows, steps = np.empty(x.shape, np.uint8), np.empty((len(x), 1), np.float32)
    bits, highest = x.view(np.int32), np.zeros(len(x), np.int32)
    for row in range(len(x)):  # floats order as their bits do, and this loop then vectorises
        top = np.int32(1 << 27)
        for column in range(x.shape[1]):
            top = max(top, np.int32(bits[row, column] & 0x7FFFFFFF))
        highest[row] = top
        steps[row, 0] = step = highest.view(np.float32)[row] / np.float32(MIDDLE - 1)
        for column in range(x.shape[1]):
            rows[row, column] = np.int32(x[row, column] / step + np.float32(MIDDLE + 0.5))
    return rows, steps


class Linear(nn.Module):
    """Floats in and out. Each row is scaled on its own, so no range has to be measured."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        rows, self.steps = _in_steps(linear.weight.float())
        weight = rows.round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(weight, (USUAL_ROWS, linear.in_features))
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.bias = linear.bias

    def forward(self, x: Tensor) -> Tensor:
        rows, steps = map(torch.from_numpy, _rounded_rows(x.flatten(0, -2).contiguous().numpy()))
        operands = (rows, 1.0, MIDDLE, self.packed, self.steps, self.zeros, None)
        y = torch.ops.onednn.qlinear_pointwise(*operands, 1.0, 0, torch.float32, "none", [], "")
        y = y.mul_(steps).unflatten(0, x.shape[:-1])
        return y if self.bias is None else y.add_(self.bias)
