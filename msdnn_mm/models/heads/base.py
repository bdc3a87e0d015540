"""What age heads share: one linear layer in single precision, and MM's loss and predict."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from mmengine.model import BaseModule
from mmpretrain.structures import DataSample
from torch import Tensor, nn

from msdnn_mm.models.strict import StrictWeights
from msdnn_mm.utils.errors import InputError

# One dict of columns on the batch path; one object for each image after a pipeline.
Samples: TypeAlias = dict[str, Any] | Sequence[DataSample]


class AgeHead(StrictWeights, BaseModule):
    """A subclass gives :meth:`age_loss`, :meth:`read` and :meth:`start_from`.

    Args:
        in_channels: The width of the neck's vector.
        outputs: The width of the linear layer.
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

    def loss(self, feats: Sequence[Tensor], data_samples: Samples) -> dict[str, Tensor]:
        outputs = self(feats)
        return {"loss": self.age_loss(outputs, true_ages(data_samples).to(outputs))}

    def predict(self, feats: Sequence[Tensor], data_samples: Samples | None = None) -> list[Any]:
        return attach_estimates(*self.read(self(feats)), data_samples)


def true_ages(data_samples: Samples) -> Tensor:
    """The labels of a batch, in years."""
    if isinstance(data_samples, dict):
        return data_samples["gt_age"]
    if not all("gt_age" in sample for sample in data_samples):
        raise InputError(
            "The samples have no gt_age. Use an msdnn_mm dataset, or give yours that key and "
            "pack it with PackInputs(algorithm_keys=['gt_age'])."
        )
    return torch.tensor([float(sample.gt_age) for sample in data_samples])


def attach_estimates(ages: Tensor, spreads: Tensor, data_samples: Samples | None) -> list[Any]:
    """One sample for each image, with ``pred_age`` and ``pred_spread`` added."""
    samples: list[Any]
    if isinstance(data_samples, dict):
        columns = (c.tolist() if isinstance(c, Tensor) else c for c in data_samples.values())
        samples = [dict(zip(data_samples, row, strict=True)) for row in zip(*columns, strict=True)]
    else:
        samples = list(data_samples or (DataSample() for _ in ages))
    for sample, age, spread in zip(samples, ages.tolist(), spreads.tolist(), strict=True):
        if isinstance(sample, dict):
            sample.update(pred_age=age, pred_spread=spread)
        else:
            sample.set_data({"pred_age": age, "pred_spread": spread})
    return samples
