"""What age heads share: one linear layer in single precision, and MM's loss and predict."""

from collections.abc import Sequence

import torch
from mmengine.model import BaseModule
from mmpretrain.structures import DataSample
from torch import Tensor, nn

from msdnn_mm.models.batch import AgeBatch, Samples
from msdnn_mm.models.strict import StrictWeights
from msdnn_mm.utils.errors import InputError


class AgeHead(StrictWeights, BaseModule):
    """A subclass gives :meth:`age_loss`, :meth:`read` and :meth:`start_from`.

    Args:
        in_channels: The width of the neck's vector.
        outputs: The width of the linear layer.

    Example:
        >>> head = AgeRegressionHead(in_channels=448)
        >>> head.predict((torch.zeros(2, 448),))[0].pred_age
        30.0
    """

    def __init__(self, in_channels: int, outputs: int, init_cfg: dict | None = None) -> None:
        super().__init__(init_cfg)
        self.fc = nn.Linear(in_channels, outputs)

    def age_loss(self, outputs: Tensor, ages: Tensor) -> Tensor:
        """The mean loss of the linear layer's outputs against ages in years."""
        raise NotImplementedError

    def read(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """Each age in years, and a positive spread that is larger where it is less sure."""
        raise NotImplementedError

    def start_from(self, ages: Tensor) -> None:
        """Begin at the best guess that the training ages give without an image."""

    def pre_logits(self, feats: Sequence[Tensor]) -> Tensor:
        return feats[-1]

    def forward(self, feats: Sequence[Tensor]) -> Tensor:
        features = self.pre_logits(feats)
        if features.shape[1:] != (self.fc.in_features,):
            raise InputError(
                f"The head takes {self.fc.in_features} features, but gets "
                f"{tuple(features.shape[1:])}. Set in_channels to the sum of the stage widths."
            )
        # Half precision rounds an adult's age to a quarter of a year or worse.
        with torch.autocast(features.device.type, enabled=False):
            return self.fc(features.to(self.fc.weight.dtype))

    def in_training(self, outputs: Tensor, batch: AgeBatch) -> Tensor:
        """The linear layer's (N, outputs), as :meth:`age_loss` is given them."""
        return outputs

    def loss(self, feats: Sequence[Tensor], data_samples: Samples) -> dict[str, Tensor]:
        batch = AgeBatch.of(data_samples)
        outputs = self.in_training(self(feats), batch)
        return {"loss": self.age_loss(outputs, batch.true_ages().to(outputs))}

    def predict(self, feats: Sequence[Tensor], data_samples: Samples = None) -> list[DataSample]:
        return AgeBatch.of(data_samples).with_estimates(*self.read(self(feats)))
