"""The paper's head."""

import torch
from mmengine.registry import MODELS
from torch import Tensor

from msdnn_mm.models.heads.base import AgeHead

_TYPICAL_AGE = 30


@MODELS.register_module()
class AgeRegressionHead(AgeHead):
    """One linear layer that gives the age in years.

    Args:
        in_channels: The width of the neck's vector. ``AgeRegressor`` fills it in.
        loss: A loss on (prediction, age). Its ``type`` is by default ``AdaptiveLoss``.
    """

    def __init__(
        self, in_channels: int, loss: dict | None = None, init_cfg: dict | None = None
    ) -> None:
        super().__init__(in_channels, 1, init_cfg)
        # From zero, the first steps would bend the backbone just to reach a typical age.
        self.fc.bias.data.fill_(_TYPICAL_AGE)
        self.loss_module = MODELS.build({"type": "AdaptiveLoss", **(loss or {})})

    def age_loss(self, outputs: Tensor, ages: Tensor) -> Tensor:
        return self.loss_module(outputs[:, 0], ages)

    def read(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        return outputs[:, 0].clamp(min=0), torch.ones_like(outputs[:, 0])

    def start_from(self, ages: Tensor) -> None:
        self.fc.bias.data.fill_(ages.median())
