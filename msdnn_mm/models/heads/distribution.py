"""A head that predicts a distribution over ages."""

import torch
from mmengine.registry import MODELS
from torch import Tensor
from torch.nn import functional

from msdnn_mm.datasets.records import MAX_AGE
from msdnn_mm.models.heads.base import AgeHead


@MODELS.register_module()
class AgeDistributionHead(AgeHead):
    """One probability for each year, trained on Gaussian labels and read at the median.

    The median is the guess with the least absolute error. It is interpolated within its year,
    so the age moves smoothly with the image.

    Args:
        in_channels: The width of the neck's vector. ``AgeRegressor`` fills it in.
        sigma: The deviation of the label's Gaussian, in years.
    """

    years: Tensor

    def __init__(
        self,
        in_channels: int,
        sigma: float = 2.0,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(in_channels, MAX_AGE + 1, init_cfg)
        if not sigma > 0:
            raise ValueError(f"sigma must be positive, not {sigma}.")
        self.sigma = sigma
        self.register_buffer("years", torch.arange(MAX_AGE + 1.0), persistent=False)
        self.fc.weight.data *= 0.1

    def age_loss(self, outputs: Tensor, ages: Tensor) -> Tensor:
        return functional.cross_entropy(outputs, self.labels(ages))

    def read(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        chances = outputs.softmax(dim=1)
        # The share of each year that lies below the median: 1, ..., 1, a fraction, 0, ..., 0.
        below = (0.5 - chances.cumsum(dim=1) + chances) / chances.clamp(min=1e-9)
        ages = (below.clamp(0, 1).sum(dim=1) - 0.5).clamp(min=0)
        return ages, self.spreads(chances, ages)

    def spreads(self, chances: Tensor, ages: Tensor) -> Tensor:
        """The error to expect of each of these ages, if its distribution is right."""
        return (chances * (self.years - ages[:, None]).abs()).sum(dim=1)

    def start_from(self, ages: Tensor) -> None:
        self.fc.bias.data.copy_(self.log_shares(ages))

    def log_shares(self, ages: Tensor, weights: Tensor | None = None) -> Tensor:
        """The log of each year's share of some ages. No year is quite ruled out."""
        weights = torch.ones_like(ages) if weights is None else weights
        shares = (weights / weights.sum()).to(self.years) @ self.labels(ages.to(self.years))
        return (shares + 1e-4).log()

    def labels(self, ages: Tensor) -> Tensor:
        """Each age as a distribution over the years."""
        # Narrower for infants: cut off at zero, a wide Gaussian has its median above their age.
        sigmas = (0.25 + 0.4 * ages[:, None]).clamp(max=self.sigma)
        return (-0.5 * ((self.years - ages[:, None]) / sigmas).square()).softmax(dim=1)
