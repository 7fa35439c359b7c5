"""Loads the pretrained language model, and gives it LoRA."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import try_to_load_from_cache
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import nn
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from v2v_llm_ros import devices, int8
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.settings import DEFAULT_MODEL
from v2v_llm_ros.weight_files import Tensors

CACHED = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
LORA_TARGETS = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]


@dataclass(frozen=True)
class Backbone:
    """Which part of which Llama-like model a weight file was trained on."""

    name: str = DEFAULT_MODEL  # on the Hugging Face hub, or a folder
    layers: int = 4
    rank: int = 16
    pretrained: bool = True  # False, for the ablation, draws seeded random weights


def _nearest_copy(name: str) -> str:
    """The cache's folder, if it has the model. Given a name, Transformers always tries the hub.

    A vehicle may have no internet, and would wait for that to fail.
    """
    if Path(name).is_dir():
        return name
    files = [try_to_load_from_cache(name, file) for file in CACHED]
    whole = all(isinstance(file, str) for file in files)
    return str(Path(str(files[0])).parent) if whole else name


def from_hub(loader: Any, name: str, **options: Any) -> Any:
    """`loader.from_pretrained`, with a failure that says what to do."""
    transformers_logging.set_verbosity_error()  # leaving layers out is deliberate
    transformers_logging.disable_progress_bar()
    try:
        return loader.from_pretrained(_nearest_copy(name), **options)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot load the language model {name}: {str(error).splitlines()[0]} Connect once to "
            "download it, or set base_model to a folder that holds it."
        ) from error


def load_tokenizer(name: str) -> Any:
    return from_hub(AutoTokenizer, name)


def add_lora(model: nn.Module, rank: int, dropout: float = 0.0) -> None:
    config = LoraConfig(
        r=rank, lora_alpha=2 * rank, lora_dropout=dropout, target_modules=LORA_TARGETS
    )
    inject_adapter_in_model(config, model)
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data = parameter.data.float()


def load_layers(backbone: Backbone) -> Any:
    """The model's first layers, frozen, with trainable LoRA."""
    dtype = devices.fast_dtype(devices.choose())
    if backbone.pretrained:
        model = from_hub(AutoModel, backbone.name, num_hidden_layers=backbone.layers, dtype=dtype)
    else:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            config = from_hub(AutoConfig, backbone.name, num_hidden_layers=backbone.layers)
            model = AutoModel.from_config(config, dtype=dtype)
    add_lora(model, backbone.rank)
    return model


def merge_lora(model: nn.Module) -> None:
    """Folds LoRA into the weights, for inference only."""
    for name, layer in list(model.named_modules()):
        if isinstance(layer, LoraLayer):
            layer.merge()
            model.set_submodule(name, layer.get_base_layer())


def for_inference(model: nn.Module, device: torch.device) -> torch.dtype:
    """Makes the `llm` in `model` as fast as `device` allows. Returns the type that it now takes."""
    merge_lora(model)
    model.eval().requires_grad_(False)
    dtype = devices.fast_dtype(device)
    if int8.available(device):
        dtype = torch.float32
        for name, layer in list(model.named_modules()):
            if name.startswith("llm.") and isinstance(layer, nn.Linear):
                model.set_submodule(name, int8.Linear(layer.to(device)))
    model.to(device, dtype)
    return dtype


def fingerprint(model: nn.Module) -> torch.Tensor:
    frozen = [p for p in model.parameters() if not p.requires_grad and p.dim() == 2]
    return frozen[-1].detach()[0, :16].float().cpu() if frozen else torch.zeros(16)


def trained_tensors(model: nn.Module, pretrained: bool = True) -> Tensors:
    """What a weight file holds: the trained parameters, and a sample of those they rest on.

    Random layers are kept whole, because another PyTorch release would draw others.
    """
    kept = {n: p for n, p in model.named_parameters() if p.requires_grad or not pretrained}
    return {n: p.detach().half() for n, p in kept.items()} | {"base_sample": fingerprint(model)}


def load_trained(model: nn.Module, tensors: Tensors) -> None:
    tensors, known = dict(tensors), dict(model.named_parameters())
    sample, expected = tensors.pop("base_sample"), {n for n, p in known.items() if p.requires_grad}
    if tensors.keys() != known.keys():
        if not torch.allclose(sample, fingerprint(model), atol=1e-3):
            raise ValueError("they were trained on a different base model")
        if difference := expected ^ tensors.keys():
            raise ValueError(f"the tensor {min(difference)} is missing or unexpected")
    model.load_state_dict({**model.state_dict(), **tensors})
