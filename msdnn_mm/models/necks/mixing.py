"""A neck with a hidden layer, for a backbone that does not learn."""

from collections.abc import Sequence
from typing import Any

from mmengine.registry import MODELS
from torch import Tensor, nn

from msdnn_mm.models.necks.multi_stage import MultiStageNeck


@MODELS.register_module()
class StageMixingNeck(MultiStageNeck):
    """Pools and concatenates every stage, standardises each feature, and mixes them in one layer.

    Args:
        in_channels: Each stage's width. ``AgeRegressor`` fills it in.
        hidden: The width of that layer.
        dropout: The share of features dropped in training. Few photos need a large one.
    """

    def __init__(
        self, in_channels: Sequence[int], hidden: int = 64, dropout: float = 0.5, **kwargs: Any
    ) -> None:
        super().__init__(in_channels, **kwargs)
        self.mix = nn.Sequential(
            # Fixed weights rather than none, which ONNX cannot export behind a deep transformer.
            nn.BatchNorm1d(self.out_channels).requires_grad_(False),
            nn.Dropout(dropout),
            nn.Linear(self.out_channels, hidden),
            nn.GELU(),
        )
        self.out_channels = hidden

    def combine(self, stages: list[Tensor]) -> Tensor:
        return self.mix(super().combine(stages))
