"""Chooses where models run."""

import ctypes
import platform

import torch

from v2v_llm_ros.errors import InputError


def choose(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("device is 'cuda', but PyTorch sees no GPU; use 'auto' or 'cpu'")
    return torch.device(name)


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"cuda ({torch.cuda.get_device_name(device)})"
    return f"cpu ({torch.get_num_threads()} threads)"


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it natively, and float32 elsewhere."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def keep_freed_memory() -> None:
    """Stops glibc handing large buffers back after every sweep, which costs a third of the time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, arena_max = -1, -3, -8
        for option, value in ((trim_threshold, 2**28), (mmap_threshold, 2**27), (arena_max, 1)):
            ctypes.CDLL(None).mallopt(option, value)


def use_threads(count: int) -> None:
    """Zero leaves PyTorch's own choice."""
    if count:
        torch.set_num_threads(count)
