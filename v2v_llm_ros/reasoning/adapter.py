"""The language model's judgement of a scene: which objects are real, and which fit a question."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import torch
from torch import Tensor, nn

from v2v_llm_ros import weight_files
from v2v_llm_ros.reasoning import language_model
from v2v_llm_ros.reasoning.language_model import Backbone
from v2v_llm_ros.reasoning.regions import SHAPES
from v2v_llm_ros.reasoning.tokens import OBJECT_WIDTH, SCENE_WIDTH, SCORE_COLUMNS

STATE_WIDTH = 16


@dataclass(frozen=True)
class AdapterConfig:
    backbone: Backbone = field(default_factory=Backbone)  # zero layers: no language model
    # For each region shape, the probability above which the answer is yes.
    thresholds: tuple[float, ...] = (0.35, 0.35, 0.4)


def mlp(*widths: int) -> nn.Sequential:
    layers = nn.Sequential()
    for before, after in zip(widths[:-1], widths[1:], strict=True):
        layers.extend([nn.Linear(before, after), nn.GELU()])
    del layers[-1]
    return layers


class Adapter(nn.Module):
    """Projectors, LoRA on the first layers of the language model, and the grounded head."""

    def __init__(self, config: AdapterConfig) -> None:
        super().__init__()
        self.config, self.llm, width = config, None, 128
        if config.backbone.layers:
            self.llm = language_model.load_layers(config.backbone)
            self.llm.embed_tokens = None  # no words come this way
            width = self.llm.config.hidden_size
        self.object_projector = mlp(OBJECT_WIDTH, 128, width)
        self.scene_projector = mlp(SCENE_WIDTH, 64, width)
        self.object_head = mlp(width, 64, 1 + STATE_WIDTH)
        self.score_prior = nn.Linear(len(SCORE_COLUMNS), 1)
        nn.init.constant_(self.score_prior.weight, 1.2)
        nn.init.constant_(self.score_prior.bias, -2.5)
        self.match_head = mlp(STATE_WIDTH + SHAPES + 4, 48, 48, 2)

    def forward(self, objects: Tensor, scenes: Tensor, present: Tensor) -> Tensor:
        """(B, N, ·) objects, (B, S, ·) scenes and a (B, N + S) mask to (B, N, 1 + STATE_WIDTH).

        The first output is the logit of being real.
        """
        states = torch.cat([self.object_projector(objects), self.scene_projector(scenes)], dim=1)
        if self.llm is not None:
            # A scene is a set: every token sees every other, and all share one position.
            states = self.llm(
                inputs_embeds=states.to(self.llm.norm.weight.dtype),
                attention_mask=present[:, None, None].expand(-1, 1, present.shape[1], -1),
                position_ids=torch.zeros_like(present, dtype=torch.long),
                use_cache=False,
            ).last_hidden_state.to(objects.dtype)
        states = self.object_head(states[:, : objects.shape[1]]).float()
        return torch.cat([states[..., :1] + self.prior(objects), states[..., 1:]], dim=-1)

    def prior(self, objects: Tensor) -> Tensor:
        """The logit of being real from the scores alone. The language model corrects it."""
        return self.score_prior(
            torch.stack([objects[..., k] for k in SCORE_COLUMNS], dim=-1)
        ).float()

    def match(self, states: Tensor, shapes: Tensor, margins: Tensor) -> Tensor:
        """The logit that each object, if real, is in its question's region.

        The head sets how sharp and where the region's edge is, so geometry always decides the
        clear cases.
        """
        inputs = [
            states,
            nn.functional.one_hot(shapes, SHAPES),
            margins.tanh(),
            (margins / 5).tanh(),
        ]
        sharpness, shift = self.match_head(torch.cat(inputs, dim=1)).float().T
        return (1.5 + 3 * nn.functional.softplus(sharpness)) * (
            margins.amin(dim=1).clamp(max=3) + shift.tanh()
        )

    def save(self, path: Path) -> None:
        tensors = language_model.trained_tensors(self, self.config.backbone.pretrained)
        weight_files.save(path, "adapter", tensors, asdict(self.config))


def load_adapter(weights: Path | str | None = None, base_model: str | None = None) -> Adapter:
    path = weight_files.locate("adapter", weights)
    with weight_files.loading(path, "adapter"):
        tensors, config = weight_files.read(path, "adapter")
        backbone = Backbone(**config["backbone"])
        backbone = replace(backbone, name=base_model or backbone.name)
        adapter = Adapter(AdapterConfig(backbone, tuple(config["thresholds"])))
        language_model.load_trained(adapter, tensors)
    return adapter.eval()
