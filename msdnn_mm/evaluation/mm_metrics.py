"""The metrics for MMEngine's evaluator.

Each keeps one result for each image, so that the padding a distributed sampler adds is dropped.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric
from mmengine.registry import METRICS

from msdnn_mm.evaluation import metrics


class _AgeMetric(BaseMetric):
    default_prefix = "age"

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        self.results += [(float(s["gt_age"]), float(s["pred_age"])) for s in data_samples]


@METRICS.register_module()
class MAE(_AgeMetric):
    """The mean absolute error in years, logged as ``age/mae``."""

    def compute_metrics(self, results: list) -> dict[str, float]:
        return {"mae": metrics.mean_absolute_error(*np.array(results).T)}


@METRICS.register_module()
class CumulativeScore(_AgeMetric):
    """The percentage of images within T years, logged as ``age/cs@T``.

    Args:
        thresholds: One T or several.
    """

    def __init__(self, thresholds: float | Sequence[float] = 5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.thresholds = np.atleast_1d(thresholds).tolist()

    def compute_metrics(self, results: list) -> dict[str, float]:
        ages, predictions = np.array(results).T
        return {
            f"cs@{t:g}": metrics.cumulative_score(ages, predictions, t) for t in self.thresholds
        }
