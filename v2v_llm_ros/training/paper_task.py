"""Trains the paper's model to spell its answers. A scene's questions share its tokens."""

from pathlib import Path
from random import Random

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from v2v_llm_ros.evaluation.moments import Moment
from v2v_llm_ros.evaluation.questions import questions_at
from v2v_llm_ros.paper.model import ANSWER, PaperModel, packed, packed_mask
from v2v_llm_ros.paper.reasoner import SAME_FRAME, nearest_first, prompt_ids
from v2v_llm_ros.paper.tokens import tokenise
from v2v_llm_ros.paper.wording import their_answer

PER_SCENE = {1: 6, 2: 3, 3: 2, 4: 1, 5: 1}  # questions of each kind
PROJECTOR_RATE = 0.1  # of LoRA's, for a projector that is already trained
IGNORED = -100
Sample = tuple[
    Tensor, list[tuple[list[int], list[int]]]
]  # a scene's tokens; prompts with their answers


class _Objective(nn.Module):
    def __init__(self, paper: PaperModel) -> None:
        super().__init__()
        self.paper = paper

    def forward(self, batch: list[Sample]) -> dict[str, Tensor]:
        rows, llm = [], self.paper.llm
        for tokens, texts in batch:
            prefix = self.paper.prefix(tokens)
            ids = [token for prompt, answer in texts for token in (*prompt, *answer)]
            wanted = [IGNORED] * len(prefix) + [
                t
                for prompt, answer in texts
                for t in (*[IGNORED] * (len(prompt) - 1), *answer, IGNORED)
            ]
            owners, positions = packed(
                len(prefix), [len(prompt) + len(answer) for prompt, answer in texts]
            )
            rows.append(
                (
                    torch.cat([prefix, self.paper.embed(ids)]),
                    owners,
                    positions,
                    torch.tensor(wanted),
                )
            )
        states, owners, positions, targets = (
            pad_sequence(list(column), True, fill).to(llm.device)
            for column, fill in zip(zip(*rows, strict=True), (0, -2, 0, IGNORED), strict=True)
        )
        mask = torch.stack([packed_mask(row) for row in owners])[:, None]
        states = llm.model(
            inputs_embeds=states, attention_mask=mask, position_ids=positions, use_cache=False
        ).last_hidden_state
        counted = targets != IGNORED
        return {
            "text": nn.functional.cross_entropy(
                llm.lm_head(states[counted]).float(), targets[counted]
            )
        }


class PaperTask:
    kind = "paper"

    def __init__(
        self,
        paper: PaperModel,
        training: list[list[Moment]],
        held_out: list[list[Moment]],
        new: bool,
    ) -> None:
        self.paper, self.training, self.held_out, self.new = paper, training, held_out, new
        self.model = _Objective(paper)

    def rates(self) -> list[tuple[list[nn.Parameter], float]]:
        lora = [p for p in self.paper.llm.parameters() if p.requires_grad]
        return [
            (lora, 1.0),
            (list(self.paper.mm_projector.parameters()), 1.0 if self.new else PROJECTOR_RATE),
        ]

    def _sample(self, clips: list[list[Moment]], rng: Random) -> Sample:
        clip = rng.choices(clips, list(map(len, clips)))[0]
        frame, paper = rng.randrange(len(clip)), self.paper
        order = nearest_first(clip[frame].features, 0)
        moments = [clip[frame], clip[max(frame - 1, 0)]][: 1 + paper.config.earlier_frames]
        tokens = tokenise([[m.features[k] for k in order if k < len(m.features)] for m in moments])
        asked, texts = [q for q in questions_at(clip, frame, rng) if q.asker == 0], []
        for number, most in PER_SCENE.items():
            of_kind = [question for question in asked if question.number == number]
            for question in rng.sample(of_kind, min(most, len(of_kind))):
                answer = ANSWER.format(
                    their_answer(question.query.kind, question.truth, SAME_FRAME)
                )
                texts.append(
                    (
                        prompt_ids(paper, question.query),
                        [*paper.ids(answer), paper.tokenizer.eos_token_id],
                    )
                )
        return (torch.from_numpy(tokens), texts) if texts else self._sample(clips, rng)

    def batch(self, seed: int, size: int) -> list[Sample]:
        rng = Random(seed)
        return [self._sample(self.training, rng) for _ in range(size)]

    def validate(self) -> float:
        """Minus the cross-entropy of the answers' tokens."""
        rng = Random(0)
        return (
            -sum(float(self.model([self._sample(self.held_out, rng)])["text"]) for _ in range(8))
            / 8
        )

    def save(self, path: Path) -> None:
        self.paper.save(path)
