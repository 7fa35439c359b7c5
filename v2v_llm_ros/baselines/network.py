"""PointPillars with a fusion module before its heads, and its weight files."""

from collections.abc import Callable
from pathlib import Path

from torch import Tensor, nn

from v2v_llm_ros import weight_files
from v2v_llm_ros.baselines.attention import Senders
from v2v_llm_ros.baselines.attfuse import AttFuse
from v2v_llm_ros.baselines.cobevt import CoBevt
from v2v_llm_ros.baselines.v2x_vit import V2xVit
from v2v_llm_ros.perception.network import PointPillars

MODULES: dict[str, Callable[[int], nn.Module]] = {
    "attfuse": AttFuse,
    "v2xvit": V2xVit,
    "cobevt": CoBevt,
}


class FusionNetwork(nn.Module):
    def __init__(self, detector: PointPillars, method: str) -> None:
        """A method with no module gives the detector one canvas, and changes nothing."""
        super().__init__()
        self.detector, self.method = detector, method
        self.module = MODULES[method](detector.preset.head_width) if method in MODULES else None

    def fuse(self, maps: Tensor, senders: Senders) -> Tensor:
        """(agents, C, H, W) from `detector.encode` to (1, C, H, W) for `detector.predict`."""
        if self.module is None:
            return maps
        return self.module(maps.permute(0, 2, 3, 1), senders)[None].permute(0, 3, 1, 2)

    def save(self, path: Path) -> None:
        """Without a module, it is a plain detector's file."""
        saved, kind = (self, self.method) if self.module else (self.detector, "detector")
        halved = {k: v.half() if v.dim() > 1 else v for k, v in saved.state_dict().items()}
        weight_files.save(path, kind, halved, self.detector.config())


def locate(method: str, folder: Path | str | None) -> Path:
    """In a folder from `v2v-llm train fusion`, or else in the shipped one."""
    if not folder and method in ("none", "early"):  # more training did not improve on it
        return weight_files.locate("detector", None)
    folder = Path(folder).expanduser() if folder else weight_files.SHIPPED / "fusion"
    return folder / f"{method}.safetensors"


def load_fusion_network(method: str, folder: Path | str | None = None) -> FusionNetwork:
    path = locate(method, folder)
    with weight_files.loading(path, "fusion"):
        tensors, config = weight_files.read(path, method if method in MODULES else "detector")
        network = FusionNetwork(PointPillars.from_config(config), method)
        (network if network.module else network.detector).load_state_dict(tensors)
    return network.eval()
