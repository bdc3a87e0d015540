"""Rival methods that ask, for each year, whether the person is older. Each is from its paper."""

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from msdnn_mm.datasets.records import MAX_AGE
from msdnn_mm.models.heads.base import AgeHead

# No answer starts as quite certain.
_DOUBT = 1e-4


@MODELS.register_module()
class ORCNNHead(AgeHead):
    """One classifier for each question, all weighted alike (Niu et al., 2016).

    The age is the number of questions answered yes, so it is a whole number.

    Args:
        in_channels: The width of the neck's vector. ``AgeRegressor`` fills it in.
    """

    years: Tensor

    def __init__(self, in_channels: int, init_cfg: dict | None = None) -> None:
        super().__init__(in_channels, MAX_AGE, init_cfg)
        self.register_buffer("years", torch.arange(float(MAX_AGE)), persistent=False)
        self.fc.weight.data *= 0.1

    def answers(self, ages: Tensor) -> Tensor:
        """(N, years): 1 where the age is over that year, else 0."""
        return (ages.round()[:, None] > self.years).to(self.years)

    def chances_older(self, outputs: Tensor) -> Tensor:
        """(N, years): the probability of each of those answers."""
        return outputs.sigmoid()

    def age_loss(self, outputs: Tensor, ages: Tensor) -> Tensor:
        answers = self.answers(ages)
        total = functional.binary_cross_entropy_with_logits(outputs, answers, reduction="sum")
        return total / len(ages)

    def read(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        older = self.chances_older(outputs)
        # Each question that is answered wrongly costs a year.
        return (older > 0.5).to(older).sum(dim=1), older.minimum(1 - older).sum(dim=1)

    def start_from(self, ages: Tensor) -> None:
        self.fc.bias.data.copy_(self.answers(ages.to(self.years)).mean(dim=0).logit(_DOUBT))


class _SharedWeight(nn.Linear):
    """One row of weights for all the outputs, each of which keeps its own bias."""

    def __init__(self, in_channels: int, outputs: int) -> None:
        super().__init__(in_channels, 1)
        self.bias, self.out_features = nn.Parameter(torch.zeros(outputs)), outputs

    def forward(self, features: Tensor) -> Tensor:
        return functional.linear(features, self.weight) + self.bias


@MODELS.register_module()
class CORALHead(ORCNNHead):
    """The classifiers share their weights, so they agree (Cao, Mirjalili and Raschka, 2020)."""

    def __init__(self, in_channels: int, init_cfg: dict | None = None) -> None:
        super().__init__(in_channels, init_cfg)
        self.fc = _SharedWeight(in_channels, MAX_AGE)
        self.fc.weight.data *= 0.1


@MODELS.register_module()
class CORNHead(ORCNNHead):
    """Each question is put only if the one before was answered yes (Shi, Cao and Raschka, 2023)."""

    def chances_older(self, outputs: Tensor) -> Tensor:
        # ONNX has a running sum, and no running product.
        return (-functional.softplus(-outputs)).cumsum(dim=1).exp()

    def age_loss(self, outputs: Tensor, ages: Tensor) -> Tensor:
        asked = self.answers(ages.round() + 1)
        total = functional.binary_cross_entropy_with_logits(
            outputs, self.answers(ages), asked, reduction="sum"
        )
        return total / asked.sum()

    def start_from(self, ages: Tensor) -> None:
        ages = ages.to(self.years).round()
        yes, asked = self.answers(ages).sum(dim=0), self.answers(ages + 1).sum(dim=0)
        self.fc.bias.data.copy_((yes / asked.clamp(min=1)).logit(_DOUBT))
