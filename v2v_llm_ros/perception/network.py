"""PointPillars (Lang et al., 2019). Attribute names are the keys of the official checkpoint."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from v2v_llm_ros import weight_files
from v2v_llm_ros.perception.pillars import Pillars, pooled
from v2v_llm_ros.perception.presets import COLUMNS, POINTS_PER_PILLAR, PRESETS, ROWS, Preset

NORM_EPS, NORM_MOMENTUM = 1e-3, 0.01


def _normalised(layer: nn.Conv2d | nn.ConvTranspose2d) -> Iterator[nn.Module]:
    yield layer
    yield nn.BatchNorm2d(layer.out_channels, NORM_EPS, NORM_MOMENTUM)
    yield nn.ReLU(inplace=True)


class PillarEncoder(nn.Module):
    """Linear, batch norm, ReLU and max over each pillar's points."""

    feature_scale: Tensor

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        self.linear = nn.Linear(10, preset.pillar_width, bias=False)
        self.norm = nn.BatchNorm1d(preset.pillar_width, NORM_EPS, NORM_MOMENTUM)
        self.register_buffer("feature_scale", torch.tensor(preset.feature_scale), persistent=False)

    def folded(self) -> tuple[Tensor, Tensor]:
        """The (C, 10) weight and (C,) bias that include the scaling and the batch norm."""
        mean, variance = self.norm.running_mean, self.norm.running_var
        assert mean is not None and variance is not None
        gain = self.norm.weight / (variance + NORM_EPS).sqrt()
        return self.linear.weight * self.feature_scale * gain[:, None], self.norm.bias - mean * gain

    def forward(self, pillars: Pillars) -> Tensor:
        points, origins = pillars.points, pillars.origins()
        weight, bias = self.folded()
        if points.is_cuda or self.training:
            owners = pillars.owners()
            offsets = points[:, :3].repeat(1, 2) - origins[owners]
            each = self.norm(self.linear(torch.cat([points, offsets], dim=1) * self.feature_scale))
            encoded = each.new_zeros(len(origins), len(weight)).scatter_reduce(
                0, owners[:, None].expand_as(each), each, "amax", include_self=False
            )
        else:
            # The layer is linear, so what a pillar's points share is added after the max.
            own = weight[:, :4] + nn.functional.pad(weight[:, 4:7] + weight[:, 7:], (0, 1))
            highest = pooled(points.numpy(), pillars.counts.numpy(), own.detach().numpy().T.copy())
            encoded = torch.from_numpy(highest) - origins @ weight[:, 4:].T + bias
        # As in the official network, a pillar's zero padding takes part in the max.
        padded = pillars.counts[:, None] < POINTS_PER_PILLAR
        return torch.maximum(encoded, (bias.relu() * padded).to(encoded.dtype))


class Backbone(nn.Module):
    def __init__(self, preset: Preset) -> None:
        super().__init__()
        self.blocks, self.deblocks = nn.ModuleList(), nn.ModuleList()
        before = preset.pillar_width
        for stage, (width, depth) in enumerate(zip(preset.widths, preset.depths, strict=True)):
            # The identity holds the place of the official padding layer.
            layers = [nn.Identity(), *_normalised(nn.Conv2d(before, width, 3, 2, 1, bias=False))]
            for _ in range(depth):
                layers += _normalised(nn.Conv2d(width, width, 3, 1, 1, bias=False))
            self.blocks.append(nn.Sequential(*layers))
            up = nn.ConvTranspose2d(width, preset.upsample_width, 2**stage, 2**stage, bias=False)
            self.deblocks.append(nn.Sequential(*_normalised(up)))
            before = width

    def forward(self, canvas: Tensor) -> Tensor:
        maps = []
        for block, deblock in zip(self.blocks, self.deblocks, strict=True):
            canvas = block(canvas)
            maps.append(deblock(canvas))
        return torch.cat(maps, dim=1)


class PointPillars(nn.Module):
    def __init__(self, preset_name: str) -> None:
        super().__init__()
        self.preset_name = preset_name
        self.preset = preset = PRESETS[preset_name]
        self.pillar_vfe = nn.ModuleDict({"pfn_layers": nn.ModuleList([PillarEncoder(preset)])})
        self.backbone = Backbone(preset)
        shrink, before = nn.Sequential(), 3 * preset.upsample_width
        for kernel, stride in preset.shrink:
            shrink.append(nn.Conv2d(before, preset.head_width, kernel, stride, kernel // 2))
            shrink.append(nn.ReLU(inplace=True))
            before = preset.head_width
        self.shrink_conv = nn.ModuleDict(
            {"layers": nn.ModuleList([nn.ModuleDict({"double_conv": shrink})])}
        )
        self.cls_head = nn.Conv2d(before, len(preset.anchors), 1)
        self.reg_head = nn.Conv2d(before, 7 * len(preset.anchors), 1)
        self.ranges: Tensor | None = None  # from `measure_ranges`; they allow 8 bits

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        network = cls(config["preset"]).eval()
        if "ranges" in config:
            network.ranges = ranges = torch.tensor(config["ranges"], dtype=torch.float32)
            count = sum(c.in_channels + c.out_channels for c in network.convolutions().values())
            if ranges.shape != (count,) or not ranges.log().isfinite().all():
                raise ValueError(f"its ranges are not {count} positive numbers")
        return network

    def config(self) -> dict[str, Any]:
        measured = {} if self.ranges is None else {"ranges": self.ranges.tolist()}
        return {"preset": self.preset_name, **measured}

    def train(self, mode: bool = True) -> Self:
        if mode:
            self.ranges = None  # they hold only for the weights that they were measured with
        return super().train(mode)

    def convolutions(self) -> dict[str, nn.Conv2d | nn.ConvTranspose2d]:
        return {
            name: layer
            for name, layer in self.named_modules()
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d)
        }

    @property
    def encoder(self) -> PillarEncoder:
        encoder = self.get_submodule("pillar_vfe.pfn_layers.0")
        assert isinstance(encoder, PillarEncoder)
        return encoder

    def scatter(self, pillars: Pillars) -> Tensor:
        """The (B, C, ROWS, COLUMNS) canvas, channels last."""
        encoded = self.encoder(pillars).to(self.cls_head.weight.dtype)
        canvas = encoded.new_zeros(pillars.clouds * ROWS * COLUMNS, encoded.shape[1])
        canvas.index_copy_(0, pillars.cells, encoded)
        return canvas.view(pillars.clouds, ROWS, COLUMNS, -1).permute(0, 3, 1, 2)

    def encode(self, canvas: Tensor) -> Tensor:
        """The (B, head_width, H, W) map that the heads share."""
        return self.get_submodule("shrink_conv.layers.0.double_conv")(self.backbone(canvas))

    def predict(self, shared: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (B, A, H, W) and regression (B, 7A, H, W), for A anchors a cell."""
        return self.cls_head(shared), self.reg_head(shared)

    def heads(self, canvas: Tensor) -> tuple[Tensor, Tensor]:
        return self.predict(self.encode(canvas))

    def forward(self, pillars: Pillars) -> tuple[Tensor, Tensor]:
        return self.heads(self.scatter(pillars))

    def freeze(self, device: torch.device, dtype: torch.dtype) -> None:
        """Folds each batch norm into its convolution, for inference only."""
        self.eval().requires_grad_(False)
        for block in (*self.backbone.blocks, *self.backbone.deblocks):
            assert isinstance(block, nn.Sequential)
            for index, norm in enumerate(block):
                if isinstance(norm, nn.BatchNorm2d):
                    conv = block[index - 1]
                    transposed = isinstance(conv, nn.ConvTranspose2d)
                    block[index - 1] = fuse_conv_bn_eval(conv, norm, transposed)  # type: ignore[type-var]
                    block[index] = nn.Identity()
        self.to(device)
        for dense in (self.backbone, self.shrink_conv, self.cls_head, self.reg_head):
            dense.to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]


def load_network(weights: Path | str | None = None) -> PointPillars:
    """Our safetensors file, or an official-layout `.pth` such as `net_epoch60.pth`."""
    path = weight_files.locate("detector", weights)
    with weight_files.loading(path, "detector"):
        if path.suffix in (".pth", ".pt"):
            tensors, config = torch.load(path, "cpu", weights_only=True), {"preset": "paper"}
        else:
            tensors, config = weight_files.read(path, "detector")
        network = PointPillars.from_config(config)
        network.load_state_dict(tensors, strict=True)
    return network
