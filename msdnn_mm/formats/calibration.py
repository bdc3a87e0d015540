"""Conformal intervals and age probabilities, from a model's errors on held-out faces."""

import math
from dataclasses import dataclass

import numpy as np

from msdnn_mm.utils.errors import InputError

DEFAULT_LEVEL = 0.9
_BAND_YEARS = 10
_SMALLEST_BAND = 40
_MOST_SCORES = 500
_OLDEST = 125.0
# With 40 faces, a probability moves in steps of 2.4 points, and can be off by several.
_FEWEST_FOR_PROBABILITY = 40
# The youngest and oldest few faces may be mistyped labels, and are too few to show anything.
_FEWEST_ON_A_SIDE, _SMALLEST_SHARE_ON_A_SIDE = 5, 0.005


@dataclass(frozen=True)
class Calibration:
    """A score is an error over the error expected for that face.

    The interval holds every age whose score would be ordinary *for people of that age band*.
    So coverage holds within each band, where one pooled threshold would fail the old, who are
    few and whom every model draws towards the middle.

    Args:
        knots: Predicted ages at which ``factors`` are known.
        factors: The mean error for each unit of the head's spread, at each knot.
        band_starts: The lowest true age of each band.
        band_scores: Each band's absolute scores, ascending.
        signed_scores: All scores, ascending, with their signs.
        label_step: 1 if the labels were whole years, else 0.
        tested_ages: The faces' youngest and oldest true ages, leaving out the few most extreme.
            None if the faces are too few, or the model's file is too old, to tell.
    """

    knots: list[float]
    factors: list[float]
    band_starts: list[float]
    band_scores: list[list[float]]
    signed_scores: list[float]
    label_step: float
    tested_ages: list[float] | None = None

    @classmethod
    def fit(cls, ages: np.ndarray, predictions: np.ndarray, spreads: np.ndarray) -> "Calibration":
        """Calibrate on faces that the model was not trained on."""
        errors = (ages - predictions) / np.maximum(spreads, 1e-3)
        chunks = np.array_split(np.argsort(predictions), min(max(len(ages) // 150, 1), 10))
        knots = [float(predictions[chunk].mean()) for chunk in chunks]
        factors = [max(float(np.abs(errors[chunk]).mean()), 1e-3) for chunk in chunks]
        scores = errors / np.interp(predictions, knots, factors)
        starts = _band_starts(ages)
        bands = np.searchsorted(starts, ages, side="right") - 1
        band_scores = [_summary(np.abs(scores[bands == band])) for band in range(len(starts))]
        return cls(
            knots=knots,
            factors=factors,
            band_starts=starts,
            band_scores=band_scores,
            signed_scores=_summary(scores),
            label_step=float(not np.any(ages % 1)),
            tested_ages=_tested_ages(ages),
        )

    @property
    def shortfall(self) -> str | None:
        """A sentence for the user if the faces were too few for any probability, else None."""
        count = len(self.signed_scores)
        if count >= _FEWEST_FOR_PROBABILITY:
            return None
        return (
            f"This model gives no probabilities: they need {_FEWEST_FOR_PROBABILITY} validation "
            f"faces, and it had {count}. Train it with more."
        )

    def scales(self, predictions: np.ndarray, spreads: np.ndarray) -> np.ndarray:
        """The error to expect for each face, in years."""
        return np.maximum(spreads, 1e-3) * np.interp(predictions, self.knots, self.factors)

    def intervals(
        self, predictions: np.ndarray, spreads: np.ndarray, level: float = DEFAULT_LEVEL
    ) -> np.ndarray:
        """(N, 2) bounds that hold the true age with probability ``level`` or more."""
        check_level(level)
        limits = [_conformal_limit(scores, level) for scores in self.band_scores]
        reach = np.outer(self.scales(predictions, spreads), limits)
        centres = np.clip(predictions, 0, _OLDEST)[:, None]
        lows = np.maximum(centres - reach, self.band_starts)
        highs = np.minimum(centres + reach, [*self.band_starts[1:], _OLDEST])
        reached = lows <= highs
        return np.stack(
            [np.where(reached, lows, centres).min(1), np.where(reached, highs, centres).max(1)], 1
        )

    def chance_at_least(self, age: float, prediction: float, spread: float) -> float:
        """The share of held-out errors that would put this face at ``age`` or over."""
        scale = self.scales(np.array(prediction), np.array(spread))
        score = (age - self.label_step / 2 - prediction) / scale
        count = len(self.signed_scores)
        below = np.interp(score, self.signed_scores, np.arange(1, count + 1) / (count + 1))
        return 1.0 if age <= 0 else float(1 - below)


def check_level(level: float) -> None:
    """Refuse a level that is not a probability."""
    if not 0 < level < 1:
        raise InputError(f"The interval's level is between 0 and 1, such as 0.9, not {level}.")


def _band_starts(ages: np.ndarray) -> list[float]:
    """Ten-year bands, joined to their neighbours until each has enough faces."""
    starts = [0.0]
    for edge in range(_BAND_YEARS, int(_OLDEST), _BAND_YEARS):
        if (
            min(np.sum((ages >= starts[-1]) & (ages < edge)), np.sum(ages >= edge))
            >= _SMALLEST_BAND
        ):
            starts.append(float(edge))
    return starts


def _tested_ages(ages: np.ndarray) -> list[float] | None:
    if len(ages) < _FEWEST_FOR_PROBABILITY:
        return None
    rank = max(_FEWEST_ON_A_SIDE, math.ceil(_SMALLEST_SHARE_ON_A_SIDE * len(ages)))
    ascending = np.sort(ages)
    return [float(ascending[rank - 1]), float(ascending[-rank])]


def _summary(scores: np.ndarray) -> list[float]:
    if len(scores) > _MOST_SCORES:
        scores = np.quantile(scores, np.arange(1, _MOST_SCORES + 1) / (_MOST_SCORES + 1))
    return np.sort(scores).round(4).tolist()


def _conformal_limit(scores: list[float], level: float) -> float:
    rank = math.ceil((len(scores) + 1) * level - 1e-9)
    return scores[rank - 1] if rank <= len(scores) else math.inf
