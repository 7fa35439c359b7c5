"""A Llama-like model with LLaVA's projector and LoRA, and its weight files."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import LlamaConfig, LlamaForCausalLM

from v2v_llm_ros import devices, weight_files
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.paper.tokens import WIDTH
from v2v_llm_ros.reasoning import language_model

RELEASED_BASE = "liuhaotian/llava-v1.5-7b"
# LLaVA's vicuna_v1 template. The perception tokens go between the first two parts.
OPENING = (
    "A chat between a curious user and an artificial intelligence assistant. The assistant gives "
    "helpful, detailed, and polite answers to the user's questions. USER: "
)
QUESTION, ANSWER = "\n{} ASSISTANT:", " {}"
DROPOUT = 0.05


@dataclass(frozen=True)
class PaperConfig:
    base_model: str
    rank: int = 128
    earlier_frames: int = 0
    layers: int | None = None  # keeps only the first ones, for training at small scale


class PaperModel(nn.Module):
    def __init__(self, config: PaperConfig, llm: Any = None) -> None:
        """`llm` stands in for the base model's weights; the benchmark passes random ones."""
        super().__init__()
        self.config, name = config, config.base_model
        self.tokenizer = language_model.load_tokenizer(name)
        if llm is None:  # LLaVA's own configuration is a Llama's under another name
            shape = language_model.from_hub(LlamaConfig, name)
            shape.num_hidden_layers = config.layers or shape.num_hidden_layers
            llm = language_model.from_hub(
                LlamaForCausalLM, name, config=shape, dtype=devices.fast_dtype(devices.choose())
            )
        self.llm = llm
        language_model.add_lora(llm, config.rank, DROPOUT)
        width = llm.config.hidden_size
        self.mm_projector = nn.Sequential(
            nn.Linear(WIDTH, width), nn.GELU(), nn.Linear(width, width)
        )

    def ids(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids

    def embed(self, ids: list[int] | Tensor) -> Tensor:
        return self.llm.get_input_embeddings()(torch.as_tensor(ids, device=self.llm.device))

    def prefix(self, tokens: Tensor) -> Tensor:
        """What every question about one scene starts with."""
        opening = self.embed([self.tokenizer.bos_token_id, *self.ids(OPENING)])
        projected = self.mm_projector(tokens.to(next(self.mm_projector.parameters())))
        return torch.cat([opening, projected.to(opening)])

    def save(self, path: Path) -> None:
        weight_files.save(path, "paper", language_model.trained_tensors(self), asdict(self.config))


def packed(prefix: int, lengths: list[int]) -> tuple[Tensor, Tensor]:
    """Owners and positions of several texts laid behind one copy of a prefix, whose owner is -1."""
    owners = [-1] * prefix + [text for text, length in enumerate(lengths) for _ in range(length)]
    positions = [*range(prefix), *(prefix + k for length in lengths for k in range(length))]
    return torch.tensor(owners), torch.tensor(positions)


def packed_mask(owners: Tensor) -> Tensor:
    """(T, T): a token sees the prefix and its own text, up to itself."""
    return ((owners[:, None] == owners) | (owners == -1)).tril()


def _load_released(folder: Path, base_model: str | None) -> PaperModel:
    """The authors' checkpoint: a PEFT adapter, and the projector. It uses one earlier frame."""
    lora = json.loads((folder / "adapter_config.json").read_text())
    if lora["lora_alpha"] != 2 * lora["r"]:
        raise ValueError("lora_alpha must be twice the rank")
    safe = folder / "adapter_model.safetensors"
    found = (
        load_file(safe)
        if safe.exists()
        else torch.load(safe.with_suffix(".bin"), "cpu", weights_only=True)
    )
    tensors = {
        key.replace("base_model.model.", "llm.", 1).replace(".weight", ".default.weight"): value
        for key, value in found.items()
    }
    others = torch.load(folder / "non_lora_trainables.bin", "cpu", weights_only=True)
    tensors |= {
        key.removeprefix("base_model.model.model."): value
        for key, value in others.items()
        if ".mm_projector." in key
    }
    model = PaperModel(PaperConfig(base_model or RELEASED_BASE, lora["r"], earlier_frames=1))
    language_model.load_trained(
        model, {"base_sample": language_model.fingerprint(model), **tensors}
    )
    return model


def load_paper_model(weights: Path | str | None, base_model: str | None = None) -> PaperModel:
    if not weights:
        raise InputError(
            "no weights ship for the paper's model: set paper_weights to a file from "
            "`v2v-llm train paper`, or to the authors' checkpoint folder"
        )
    path = Path(weights).expanduser()
    with weight_files.loading(path, "paper"):
        if path.is_dir():
            return _load_released(path, base_model).eval()
        tensors, saved = weight_files.read(path, "paper")
        config = PaperConfig(**saved)
        model = PaperModel(replace(config, base_model=base_model or config.base_model))
        language_model.load_trained(model, tensors)
    return model.eval()
