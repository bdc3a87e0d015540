"""Metrics as plain functions of true and predicted ages."""

import numpy as np

ADULT_AGE = 18
CHALLENGE_AGE = 25
CHILD_AGE = 13
# So that 20.1 - 15.1, which a float makes 5.000000000000002, counts as five years.
_ROUNDING = 1e-9


def mean_absolute_error(ages: np.ndarray, predictions: np.ndarray) -> float:
    """MAE in years."""
    return float(np.abs(predictions - ages).mean())


def cumulative_score(ages: np.ndarray, predictions: np.ndarray, threshold: float = 5) -> float:
    """CS(T): the percentage of images whose error is at most ``threshold`` years."""
    return float(100 * (np.abs(predictions - ages) <= threshold + _ROUNDING).mean())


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
