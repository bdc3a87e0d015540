"""A batch, before and after the preprocessor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from mmpretrain.structures import DataSample
from torch import Tensor

from msdnn_mm.utils.errors import InputError


def crops_in(data: Mapping[str, Any]) -> Tensor:
    """A loader's images as (N, H, W, 3) in RGB.

    They come as ``faces`` in that form from the crop cache, or from an MM pipeline as ``inputs``,
    (N, 3, H, W) in BGR.
    """
    if "faces" in data:
        return _stacked(data["faces"])
    return _stacked(data["inputs"]).flip(1).permute(0, 2, 3, 1)


@dataclass(frozen=True)
class AgeBatch:
    """What is known about a batch's images, in columns: the one form that models work with.

    Attributes:
        ages: (N,) in years. None where there are no labels.
        details: Each further field, with a value for each image.
    """

    ages: Tensor | None
    details: Mapping[str, Sequence[Any] | Tensor]

    @classmethod
    def of(cls, samples: "Samples") -> "AgeBatch":
        """From the crop cache's columns, or the ``DataSample`` list of a pipeline or MM model."""
        if isinstance(samples, AgeBatch):
            return samples
        if not isinstance(samples, Mapping):
            rows = [dict(sample.all_items()) for sample in samples or ()]
            samples = {key: [row.get(key) for row in rows] for key in (rows[0] if rows else ())}
        ages = torch.as_tensor(samples["gt_age"]).float() if "gt_age" in samples else None
        return cls(ages, samples)

    def true_ages(self) -> Tensor:
        if self.ages is None:
            raise InputError(
                "The samples have no gt_age. Use an msdnn_mm dataset, or give yours that key and "
                "pack it with PackInputs(algorithm_keys=['gt_age'])."
            )
        return self.ages

    def with_estimates(self, ages: Tensor, spreads: Tensor) -> list[DataSample]:
        """One sample for each image, with its details, ``pred_age`` and ``pred_spread``."""
        columns = {**self.details, "pred_age": ages, "pred_spread": spreads}
        values = (c.tolist() if isinstance(c, Tensor) else c for c in columns.values())
        return [
            DataSample(**dict(zip(columns, row, strict=True))) for row in zip(*values, strict=True)
        ]


Samples = AgeBatch | Mapping[str, Any] | Sequence[DataSample] | None


def _stacked(images: Tensor | list[Tensor]) -> Tensor:
    return images if isinstance(images, Tensor) else torch.stack(images)
