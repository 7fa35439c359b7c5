"""AttFuse (Xu et al., OPV2V, 2022): dot-product attention across agents, with no parameters."""

from torch import Tensor, nn

from v2v_llm_ros.baselines.attention import Senders, across_agents


class AttFuse(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()

    def forward(self, maps: Tensor, senders: Senders) -> Tensor:
        return across_agents(maps[:1], maps[None], maps[None])[0]
