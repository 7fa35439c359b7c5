"""Replays a function as a CUDA graph, one for each shape of input."""

from collections.abc import Callable

import torch
from torch import Tensor


class Graphed:
    """The result is valid until the next call."""

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self._function = function
        self._graphs: dict[
            tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]
        ] = {}

    def __call__(self, *inputs: Tensor) -> Tensor:
        key = tuple(tensor.shape for tensor in inputs)
        if key not in self._graphs:
            buffers, graph = [tensor.clone() for tensor in inputs], torch.cuda.CUDAGraph()
            self._function(*buffers)  # lets the libraries pick and load their kernels
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                result = self._function(*buffers)
            self._graphs[key] = graph, buffers, result
        graph, buffers, result = self._graphs[key]
        for buffer, tensor in zip(buffers, inputs, strict=True):
            buffer.copy_(tensor)
        graph.replay()
        return result
