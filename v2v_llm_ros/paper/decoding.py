"""Greedy decoding of many questions at once, behind one copy of the scene's tokens.

The cache is allocated once, and on a GPU each step is a CUDA graph.
"""

from typing import Any

import torch
from torch import Tensor

from v2v_llm_ros.paper.model import PaperModel, packed, packed_mask
from v2v_llm_ros.reasoning.cuda_graphs import Graphed

MAX_NEW_TOKENS = 128
GROUP = 32  # questions decoded together
UNUSED = -2  # the owner of a cache slot that holds nothing
BLOCK = 1024  # the cache grows by this many slots


class _Cache:
    """Stands where transformers expects a cache, and writes at `slots`."""

    def __init__(self, llm: Any, capacity: int) -> None:
        config = llm.config
        shape = (
            config.num_hidden_layers,
            2,
            1,
            config.num_key_value_heads,
            capacity,
            config.head_dim,
        )
        self.values = torch.zeros(shape, dtype=llm.dtype, device=llm.device)
        self.owners = torch.full((capacity,), UNUSED, device=llm.device)
        self.slots, self.visible = self.owners[:0], capacity

    def update(
        self, keys: Tensor, values: Tensor, layer: int, *_: Any, **__: Any
    ) -> tuple[Tensor, Tensor]:
        held = self.values[layer, :, :, :, : self.visible]
        return held[0].index_copy_(2, self.slots, keys), held[1].index_copy_(2, self.slots, values)


class _Session:
    """One size of cache."""

    def __init__(self, model: PaperModel, capacity: int) -> None:
        self.model, self.cache = model, _Cache(model.llm, capacity)
        self.step = Graphed(self._step) if model.llm.device.type == "cuda" else self._step

    def run(self, states: Tensor, positions: Tensor, slots: Tensor, mask: Tensor) -> Tensor:
        core, states = self.model.llm.model, states[None]
        self.cache.slots, turns = slots, core.rotary_emb(states, positions[None])
        if not states.is_cuda:  # a graph's shapes are fixed, but a CPU can skip the unused slots
            self.cache.visible = int(slots[-1]) + 1
            mask = mask[:, : self.cache.visible]
        bias = torch.zeros_like(mask, dtype=states.dtype).masked_fill_(~mask, -torch.inf)
        for layer in core.layers:  # the cache goes by position: its keyword differs by release
            states = layer(states, bias[None, None], None, self.cache, position_embeddings=turns)
        return states[0]

    def choose(self, states: Tensor) -> Tensor:
        return self.model.llm.lm_head(self.model.llm.model.norm(states)).argmax(dim=-1)

    def _step(self, ids: Tensor, positions: Tensor, slots: Tensor) -> Tensor:
        """One more token for each question."""
        texts, owners = torch.arange(len(ids), device=ids.device), self.cache.owners
        owners.index_copy_(0, slots, texts)
        return self.choose(
            self.run(
                self.model.embed(ids), positions, slots, (owners == texts[:, None]) | (owners == -1)
            )
        )


class Decoder:
    def __init__(self, model: PaperModel) -> None:
        self.model, self.end = model, model.tokenizer.eos_token_id
        self._sessions: dict[int, _Session] = {}

    @torch.no_grad()
    def __call__(
        self, prefix: Tensor, prompts: list[list[int]], limit: int = MAX_NEW_TOKENS
    ) -> list[list[int]]:
        """Each prompt's continuation, without its end token."""
        groups = [prompts[start : start + GROUP] for start in range(0, len(prompts), GROUP)]
        # Repeats fill each group up to a power of two, so that a few graphs serve every size.
        groups = [
            group + group[-1:] * (2 ** (len(group) - 1).bit_length() - len(group))
            for group in groups
        ]
        needed = len(prefix) + max(sum(map(len, group)) + limit * len(group) for group in groups)
        capacity = min(
            (size for size in self._sessions if needed <= size <= 2 * needed),
            default=-(-needed // BLOCK) * BLOCK,
        )
        session = self._sessions.get(capacity) or _Session(self.model, capacity)
        self._sessions[capacity] = session
        for size in list(self._sessions)[:-3]:
            del self._sessions[size]
        results = [
            self._decode(session, prefix, group, limit, first=group is groups[0])
            for group in groups
        ]
        return [text for group in results for text in group][: len(prompts)]

    def _decode(
        self, session: _Session, prefix: Tensor, prompts: list[list[int]], limit: int, first: bool
    ) -> list[list[int]]:
        device, end, cache = prefix.device, self.end, session.cache
        owners, positions = (
            part.to(device) for part in packed(len(prefix), list(map(len, prompts)))
        )
        cache.owners.fill_(UNUSED)[: len(owners)] = owners
        mask = torch.nn.functional.pad(packed_mask(owners), (0, len(cache.owners) - len(owners)))
        start = 0 if first else len(prefix)  # the prefix stays in the cache
        states = torch.cat(
            [prefix, self.model.embed([token for prompt in prompts for token in prompt])]
        )
        states = session.run(
            states[start:],
            positions[start:],
            torch.arange(start, len(owners), device=device),
            mask[start:],
        )
        last = torch.tensor(list(map(len, prompts)), device=device).cumsum(0) + len(prefix) - 1
        tokens, positions = [session.choose(states[last - start])], positions[last]
        slots, ended = torch.arange(len(prompts), device=device) + len(owners), tokens[0] == end
        for step in range(1, limit):
            if (step % 8 == 0 or device.type == "cpu") and ended.all():  # asking the GPU is a stall
                break
            tokens.append(
                session.step(
                    tokens[-1], positions + step, slots + (step - 1) * len(prompts)
                ).clone()
            )
            ended |= tokens[-1] == end
        return [
            text[: text.index(end)] if end in text else text
            for text in torch.stack(tokens, dim=1).tolist()
        ]
