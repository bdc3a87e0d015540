"""A head that learns from several sets without learning which is which."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from mmengine.registry import MODELS
from torch import Tensor

from msdnn_mm.datasets.records import ADULT_AGE
from msdnn_mm.models.batch import AgeBatch
from msdnn_mm.models.heads.distribution import AgeDistributionHead
from msdnn_mm.utils.errors import InputError


class SourceAges(NamedTuple):
    """A source's training ages, and how often each of its images is drawn. Both are (N,)."""

    ages: Tensor
    draws: Tensor


@MODELS.register_module()
class AgePriorHead(AgeDistributionHead):
    """A distribution head whose outputs are evidence about the age, apart from any prior.

    If one set holds only adults, whatever marks its photos, such as blur, predicts an adult. So in
    training each image's outputs get the log of its own source's age distribution added, which
    leaves the network nothing to gain by knowing the source. An age is read with one stated prior.

    Args:
        in_channels: The width of the neck's vector. ``AgeRegressor`` fills it in.
        prior: The ages to expect when reading: ``training`` for those of all the training lists,
            a source's name for that one's, or ``(low, high)`` for every age between alike. It is
            saved with the weights.
        weight_of_minors: How many times each age under 18 counts in that prior. Above 1, fewer
            children are taken for adults, and more adults for minors.

    Example:
        >>> model = dict(head=dict(type="AgePriorHead", prior=(0, 60)))
    """

    log_prior: Tensor

    def __init__(
        self,
        in_channels: int,
        prior: str | Sequence[float] = "training",
        weight_of_minors: float = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(in_channels, **kwargs)
        if not isinstance(prior, str) and not (len(prior) == 2 and 0 <= prior[0] < prior[1]):
            raise InputError(f"A prior is 'training', a source's name or (low, high), not {prior}.")
        if not weight_of_minors > 0:
            raise InputError(f"weight_of_minors must be positive, not {weight_of_minors}.")
        self.prior, self.weight_of_minors = prior, weight_of_minors
        self.register_buffer("log_prior", torch.zeros_like(self.years))
        self._source_priors: dict[str, Tensor] = {}

    def start_from(self, ages: Tensor) -> None:
        self.fc.bias.data.zero_()

    def train_on(self, sources: Mapping[str, SourceAges]) -> None:
        """Take the priors from the training data. The runner calls this once weights are loaded."""
        self._source_priors = {name: self.log_shares(*own) for name, own in sources.items()}
        if not isinstance(self.prior, str):
            ages = torch.linspace(self.prior[0], self.prior[1], 1000)
        elif self.prior == "training":
            ages = torch.cat([source.ages for source in sources.values()])
        elif self.prior in sources:
            ages = sources[self.prior].ages
        elif self.log_prior.any():  # Fine-tuning on other data keeps the prior that was loaded.
            return
        else:
            raise InputError(f"The head's prior {self.prior!r} is none of {', '.join(sources)}.")
        weights = torch.where(ages < ADULT_AGE, self.weight_of_minors, 1.0)
        self.log_prior.copy_(self.log_shares(ages, weights))

    def in_training(self, outputs: Tensor, batch: AgeBatch) -> Tensor:
        if not (self._source_priors and "source" in batch.details):
            raise InputError("AgePriorHead trains on msdnn_mm's datasets, with its AgeRunner.")
        return outputs + torch.stack([self._source_priors[s] for s in batch.details["source"]])

    def read(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        return super().read(outputs + self.log_prior)
