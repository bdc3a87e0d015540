"""Metrics as plain functions of true and predicted ages."""

from collections.abc import Sequence

import numpy as np

from msdnn_mm.datasets.ranges import AgeRange
from msdnn_mm.datasets.records import ADULT_AGE, CHILD_AGE

CHALLENGE_AGE = 25
# So that 20.1 - 15.1, which a float makes 5.000000000000002, counts as five years.
_ROUNDING = 1e-9


def mean_absolute_error(ages: np.ndarray, predictions: np.ndarray) -> float:
    """MAE in years."""
    return float(np.abs(predictions - ages).mean())


def cumulative_score(ages: np.ndarray, predictions: np.ndarray, threshold: float = 5) -> float:
    """CS(T): the percentage of images whose error is at most ``threshold`` years."""
    return float(100 * (np.abs(predictions - ages) <= threshold + _ROUNDING).mean())


def range_accuracy(labels: Sequence[str], predictions: np.ndarray) -> tuple[float, float] | None:
    """The percentages in the right range, and at most one range off. None without such labels.

    A prediction goes to the nearest of the list's ranges. Past a gap of over ten years, or past
    either end, that would be too kind, so there it is further off by each ten years begun.
    """
    parsed = {label: span for label in set(labels) if (span := AgeRange.parse(label))}
    if not parsed:
        return None
    spans, known = sorted(set(parsed.values())), [label in parsed for label in labels]
    truth = np.array([spans.index(parsed[label]) for label in labels if label in parsed])
    lows, highs = np.array(spans).T
    years = np.floor(predictions[..., known, None] + 0.5)
    distances = np.maximum(np.maximum(lows - years, years - highs), 0)
    own = np.take_along_axis(distances, np.broadcast_to(truth[:, None], years.shape), -1)[..., 0]
    nearest = distances.min(axis=-1)
    steps = np.where(own == nearest, 0, np.abs(distances.argmin(axis=-1) - truth))
    is_between = (years[..., 0] > lows.min()) & (years[..., 0] < highs.max()) & (nearest <= 5)
    steps = steps + np.where(is_between, 0, np.ceil(nearest / 10))
    return float(100 * (steps == 0).mean()), float(100 * (steps <= 1).mean())


def age_check_errors(ages: np.ndarray, predictions: np.ndarray) -> dict[str, tuple[float, int]]:
    """For each mistake at an age check, its percentage and the number of images at risk of it."""
    adult, challenge = ADULT_AGE, CHALLENGE_AGE
    cases = {
        f"under {adult}, estimated {challenge} or over": (ages < adult, predictions >= challenge),
        f"{adult} or over, estimated under {challenge}": (ages >= adult, predictions < challenge),
        f"under {CHILD_AGE}, estimated {adult} or over": (ages < CHILD_AGE, predictions >= adult),
        f"over {challenge}, estimated under {adult}": (ages > challenge, predictions < adult),
    }
    return {
        name: (float(100 * wrong[..., at_risk].mean()), int(at_risk.sum()))
        for name, (at_risk, wrong) in cases.items()
        if at_risk.any()
    }
