"""Spatial and channel attention between stages, the paper's first next step."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn

from msdnn_mm.models.necks.multi_stage import MultiStageNeck


@MODELS.register_module()
class StageAttentionNeck(MultiStageNeck):
    """Pools each stage where it chooses to look, then lets all stages gate each other's channels.

    It starts as the plain neck: even attention, and every gate at 1.

    Args:
        in_channels: Each stage's width. ``AgeRegressor`` fills it in.
        reduction: How much narrower the gate's hidden layer is than the whole vector.
    """

    def __init__(self, in_channels: Sequence[int], reduction: int = 8, **kwargs: Any) -> None:
        super().__init__(in_channels, **kwargs)
        width, hidden = self.out_channels, max(self.out_channels // reduction, 8)
        self.queries = nn.ParameterList(torch.zeros(channels, 1) for channels in in_channels)
        self.squeeze, self.excite = nn.Linear(width, hidden), nn.Linear(hidden, width)
        nn.init.zeros_(self.excite.weight)
        nn.init.zeros_(self.excite.bias)

    def combine(self, stages: list[Tensor]) -> Tensor:
        pooled = []
        for stage, query in zip(stages, self.queries, strict=True):
            tokens = stage.float()
            attention = (tokens @ query * len(query) ** -0.5).softmax(dim=1)
            pooled.append((attention.transpose(1, 2) @ tokens)[:, 0])
        vector = self.join(pooled)
        return vector * 2 * self.excite(self.squeeze(vector).relu()).sigmoid()
