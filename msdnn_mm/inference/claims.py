"""What a model's training and validation faces entitle it to say."""

import math
from dataclasses import dataclass

import numpy as np

from msdnn_mm.formats.calibration import Calibration
from msdnn_mm.formats.description import Description
from msdnn_mm.utils.errors import InputError

# A model that knows these ages and all between needs no warning about its range.
_YOUNG_CHILD, _OLD_ADULT = 5, 75


@dataclass(frozen=True)
class Evidence:
    """The faces behind a model.

    Args:
        age_range: The youngest and oldest training labels, if the model recorded them.
        calibration: Its errors on the validation set, if it had one.
    """

    age_range: tuple[float, float] | None
    calibration: Calibration | None

    @classmethod
    def of(cls, description: Description) -> "Evidence":
        return cls(description.provenance.age_range, description.calibration)

    def intervals(
        self, ages: np.ndarray, spreads: np.ndarray, level: float
    ) -> list[tuple[float, float] | None]:
        """Each estimate's interval, or None for each if the model is not calibrated."""
        if self.calibration is None:
            return [None] * len(ages)
        return list(map(tuple, self.calibration.intervals(ages, spreads, level).tolist()))

    def why_no_probability(self, age: float) -> str | None:
        """Why the model cannot say how likely ``age`` or over is; None if it can."""
        if not math.isfinite(age):
            raise InputError(f"The age to ask about is a number of years, such as 18, not {age}.")
        refusal = f"No probability of {age:g} or over:"
        if self.age_range and (side := _missing_side(self.age_range, age)):
            return f"{refusal} no training face was {side}. Train on ages on both sides."
        if self.calibration is None:
            return f"{refusal} this model is not calibrated. Train it with a validation set."
        if self.calibration.shortfall:
            return self.calibration.shortfall
        # One mistyped label widens the training range, but not this one.
        if self._tested_ages and (side := _missing_side(self._tested_ages, age)):
            return f"{refusal} too few validation faces were {side}. Train with more of them."
        if not (self.age_range or self._tested_ages):
            return f"{refusal} this model does not record which ages it knows. Export it again."
        return None

    @property
    def range_warning(self) -> str | None:
        """What every user of a model must know if it has seen only part of the life span."""
        if self.age_range is None:
            return None
        trained = "This model was trained on ages {:g} to {:g}".format(*self.age_range)
        caveat = "its results do not hold for anyone younger or older."
        if _is_narrow(self.age_range):
            return f"{trained}: {caveat}"
        if self._tested_ages and _is_narrow(self._tested_ages):
            tested = "{:g} to {:g}".format(*self._tested_ages)
            return f"{trained}, but validated almost only on {tested}: {caveat}"
        return None

    def note(self, age: float) -> str | None:
        """All that qualifies a result when ``age`` is asked about; None if nothing does."""
        return " ".join(filter(None, [self.range_warning, self.why_no_probability(age)])) or None

    @property
    def _tested_ages(self) -> tuple[float, float] | None:
        if self.calibration is None or self.calibration.tested_ages is None:
            return None
        youngest, oldest = self.calibration.tested_ages
        return youngest, oldest


def _missing_side(ages: tuple[float, float], age: float) -> str | None:
    if ages[0] >= age:
        return f"under {age:g}"
    if ages[1] < age:
        return f"{age:g} or over"
    return None


def _is_narrow(ages: tuple[float, float]) -> bool:
    return ages[0] > _YOUNG_CHILD or ages[1] < _OLD_ADULT
