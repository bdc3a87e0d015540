"""What the estimator returns."""

from dataclasses import dataclass, field

from msdnn_mm.formats.calibration import Calibration
from msdnn_mm.utils.errors import InputError


@dataclass(frozen=True)
class Face:
    """One face. Positions are pixels in the upright picture.

    Attributes:
        box: (x1, y1, x2, y2).
        landmarks: The eyes, nose and mouth corners as (x, y). None for a ready crop.
        score: The detector's confidence, from 0 to 1. None for a ready crop.
        age: The estimate in years.
        interval: (low, high), which holds the true age at the estimator's level. None for a
            model that was trained without a validation set.
    """

    box: tuple[float, float, float, float]
    landmarks: tuple[tuple[float, float], ...] | None
    score: float | None
    age: float
    interval: tuple[float, float] | None
    _spread: float = field(repr=False)
    _calibration: Calibration | None = field(repr=False, compare=False)

    def probability_at_least(self, age: float) -> float:
        """The probability that this person is ``age`` or older."""
        if self._calibration is None:
            raise InputError("This model is not calibrated. Train it with a validation set.")
        return self._calibration.chance_at_least(age, self.age, self._spread)
