"""Rival methods that give a probability for each year. Each is written from its paper."""

from typing import Any

from mmengine.registry import MODELS
from torch import Tensor
from torch.nn import functional

from msdnn_mm.models.heads.distribution import AgeDistributionHead


@MODELS.register_module()
class SoftmaxHead(AgeDistributionHead):
    """Plain cross-entropy on the nearest year, read at the median (Paplhám and Franc, 2024)."""

    def labels(self, ages: Tensor) -> Tensor:
        return (ages.round()[:, None] == self.years).to(self.years)


class _ReadAtMean(AgeDistributionHead):
    def means(self, outputs: Tensor) -> Tensor:
        return (outputs.softmax(dim=1) * self.years).sum(dim=1)

    def read(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        ages = self.means(outputs)
        return ages, self.spreads(outputs.softmax(dim=1), ages)


@MODELS.register_module()
class DEXHead(_ReadAtMean, SoftmaxHead):
    """Plain cross-entropy, read at the expected value (Rothe, Timofte and Van Gool, 2015)."""


@MODELS.register_module()
class MeanVarianceHead(DEXHead):
    """Cross-entropy, with penalties on the mean's error and on the variance (Pan et al., 2018).

    Args:
        in_channels: The width of the neck's vector. ``AgeRegressor`` fills it in.
        mean_weight: The weight of half the mean's squared error.
        variance_weight: The weight of the variance.
    """

    def __init__(
        self,
        in_channels: int,
        mean_weight: float = 0.2,
        variance_weight: float = 0.05,
        **kwargs: Any,
    ) -> None:
        super().__init__(in_channels, **kwargs)
        self.mean_weight, self.variance_weight = mean_weight, variance_weight

    def age_loss(self, outputs: Tensor, ages: Tensor) -> Tensor:
        means = self.means(outputs)
        variances = (outputs.softmax(dim=1) * (self.years - means[:, None]).square()).sum(dim=1)
        penalties = (
            self.mean_weight * (means - ages).square() / 2 + self.variance_weight * variances
        )
        return super().age_loss(outputs, ages) + penalties.mean()


@MODELS.register_module()
class DLDLv2Head(_ReadAtMean):
    """The divergence from a Gaussian label, plus the mean's absolute error (Gao et al., 2018).

    Args:
        in_channels: The width of the neck's vector. ``AgeRegressor`` fills it in.
        sigma: The Gaussian's deviation, in years.
        mean_weight: The weight of that error.
    """

    def __init__(
        self, in_channels: int, sigma: float = 2.0, mean_weight: float = 1.0, **kwargs: Any
    ) -> None:
        super().__init__(in_channels, sigma, **kwargs)
        self.mean_weight = mean_weight

    def labels(self, ages: Tensor) -> Tensor:
        return (-0.5 * ((self.years - ages[:, None]) / self.sigma).square()).softmax(dim=1)

    def age_loss(self, outputs: Tensor, ages: Tensor) -> Tensor:
        error = functional.l1_loss(self.means(outputs), ages)
        return _divergence(outputs, self.labels(ages)) + self.mean_weight * error


@MODELS.register_module()
class SORDHead(_ReadAtMean):
    """The divergence from the softmax of each year's negated distance (Díaz and Marathe, 2019)."""

    def labels(self, ages: Tensor) -> Tensor:
        return (-(self.years - ages[:, None]).abs()).softmax(dim=1)

    def age_loss(self, outputs: Tensor, ages: Tensor) -> Tensor:
        return _divergence(outputs, self.labels(ages))


def _divergence(outputs: Tensor, labels: Tensor) -> Tensor:
    return functional.kl_div(outputs.log_softmax(dim=1), labels, reduction="batchmean")
