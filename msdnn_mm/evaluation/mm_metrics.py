"""The metrics for MMEngine's evaluator.

Each keeps one result for each image, so that the padding a distributed sampler adds is dropped.
With several sources, ``age/mae`` is their mean, in which each counts alike, and ``age/NAME/mae`` is
one source's.
"""

from collections import defaultdict
from collections.abc import Sequence
from statistics import mean
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric
from mmengine.registry import METRICS

from msdnn_mm.datasets.ranges import RANGE
from msdnn_mm.evaluation import metrics


class _AgeMetric(BaseMetric):
    default_prefix = "age"

    def truth(self, sample: dict) -> Any:
        """What a sample's prediction is scored against."""
        return float(sample["gt_age"])

    def score(self, ages: np.ndarray, predictions: np.ndarray) -> dict[str, float]:
        """The metric's values on one source."""
        raise NotImplementedError

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        self.results += [
            (sample.get("source", ""), self.truth(sample), float(sample["pred_age"]))
            for sample in data_samples
        ]

    def compute_metrics(self, results: list) -> dict[str, float]:
        by_source = defaultdict(list)
        for source, *row in results:
            by_source[source].append(row)
        scores = {
            source: self.score(*map(np.array, zip(*rows, strict=True)))
            for source, rows in by_source.items()
        }
        scored = [score for score in scores.values() if score]
        values = {name: mean(score[name] for score in scored) for name in next(iter(scored), ())}
        for source, score in scores.items() if len(scores) > 1 else ():
            values |= {f"{source.replace(' ', '_')}/{name}": score[name] for name in score}
        return values


@METRICS.register_module()
class MAE(_AgeMetric):
    """The mean absolute error in years, logged as ``age/mae``."""

    def score(self, ages: np.ndarray, predictions: np.ndarray) -> dict[str, float]:
        return {"mae": metrics.mean_absolute_error(ages, predictions)}


@METRICS.register_module()
class CumulativeScore(_AgeMetric):
    """The percentage of images within T years, logged as ``age/cs@T``.

    Args:
        thresholds: One T or several.
    """

    def __init__(self, thresholds: float | Sequence[float] = 5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.thresholds = np.atleast_1d(thresholds).tolist()

    def score(self, ages: np.ndarray, predictions: np.ndarray) -> dict[str, float]:
        return {
            f"cs@{t:g}": metrics.cumulative_score(ages, predictions, t) for t in self.thresholds
        }


@METRICS.register_module()
class RangeAccuracy(_AgeMetric):
    """For labels that are ranges, ``age/exact`` and ``age/one_off`` in percent. Else nothing."""

    def truth(self, sample: dict) -> Any:
        return sample.get(RANGE) or ""

    def score(self, ages: np.ndarray, predictions: np.ndarray) -> dict[str, float]:
        scores = metrics.range_accuracy(ages.tolist(), predictions)
        return {"exact": scores[0], "one_off": scores[1]} if scores else {}
