"""A chat model in this process. It decodes greedily, among the replies that fit the schema."""

import os
from itertools import chain, combinations
from typing import Any

import torch
from transformers import AutoModelForCausalLM, DynamicCache

from v2v_llm_ros import devices
from v2v_llm_ros.advice import prompt
from v2v_llm_ros.advice.opinion import ACTIONS, Opinion
from v2v_llm_ros.reasoning import language_model
from v2v_llm_ros.reasoning.queries import DIRECTIONS


def _valid_replies() -> list[str]:
    subsets = chain.from_iterable(combinations(DIRECTIONS, n) for n in range(len(DIRECTIONS) + 1))
    return [
        prompt.reply(Opinion.model_validate({"hazards": hazards, "action": action}))
        for hazards in subsets
        for action in ACTIONS
    ]


class LocalChat:
    def __init__(self, name: str, device: torch.device) -> None:
        self._tokenizer = language_model.load_tokenizer(name)
        loaded = language_model.from_hub(
            AutoModelForCausalLM, name, dtype=devices.fast_dtype(device)
        )
        self._model: Any = loaded.to(device).eval()
        self._replies = {text: self._ids(text) for text in _valid_replies()}
        self._cache, self._cached, self._last = DynamicCache(), list[int](), ""

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer(text, add_special_tokens=False).input_ids

    def _logits(self, ids: list[int], count: int) -> torch.Tensor:
        """For what follows each of the last `count` ids. The first ones are usually cached."""
        shared = len(os.path.commonprefix([ids[:-count], self._cached]))
        if shared < len(self._cached):
            self._cache.crop(shared - len(self._cached))
        rest, self._cached = torch.tensor([ids[shared:]], device=self._model.device), ids
        # The cache goes by position: its keyword differs between releases.
        return self._model(rest, None, None, self._cache, logits_to_keep=count).logits[0]

    @torch.no_grad()
    def __call__(self, messages: prompt.Messages) -> str:
        text = self._tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True
        )
        asked, possible, step = self._ids(text), self._replies, 0
        while len(possible) > 1:
            # One pass checks a whole guess, and advice seldom changes from one request to the next.
            guess = possible.get(self._last) or next(iter(possible.values()))
            for logits in self._logits(asked + guess[:-1], len(guess) - step):
                options = sorted({ids[step] for ids in possible.values()})
                chosen = options[int(logits[options].argmax())]
                possible = {reply: ids for reply, ids in possible.items() if ids[step] == chosen}
                step += 1
                if chosen != guess[step - 1]:
                    break
        self._last = next(iter(possible))
        return self._last
