"""CoBEVT (Xu et al., 2022): attention over all agents' cells, in local windows and sparse grids."""

from torch import Tensor, nn

from v2v_llm_ros.baselines.attention import DEPTH, Senders, WindowAttention, feed_forward

WINDOW, HEAD_SIZE, DROPOUT = 4, 32, 0.1


class CoBevt(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.steps = nn.ModuleList()
        for sparse in (False, True) * DEPTH:
            attention = WindowAttention(width, WINDOW, HEAD_SIZE, joint=True, sparse=sparse)
            self.steps.append(nn.Sequential(nn.LayerNorm(width), attention, nn.Dropout(DROPOUT)))
            self.steps.append(feed_forward(width, DROPOUT))
        self.norm, self.out = nn.LayerNorm(width), nn.Linear(width, width)
        nn.init.eye_(self.out.weight)

    def forward(self, maps: Tensor, senders: Senders) -> Tensor:
        for step in self.steps:
            maps = maps + step(maps)
        return self.out(self.norm(maps.mean(dim=0)))
