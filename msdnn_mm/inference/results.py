"""What the estimator returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from msdnn_mm.datasets.records import ADULT_AGE
from msdnn_mm.inference.claims import Evidence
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
        model_age_range: The youngest and oldest ages that the model was trained on, outside
            which nothing here holds. None if the model did not record them.
    """

    box: tuple[float, float, float, float]
    landmarks: tuple[tuple[float, float], ...] | None
    score: float | None
    age: float
    interval: tuple[float, float] | None
    model_age_range: tuple[float, float] | None
    _spread: float = field(repr=False)
    _evidence: Evidence = field(repr=False, compare=False)

    def probability_at_least(self, age: float) -> float | None:
        """The probability that this person is ``age`` or older.

        None if the model has no grounds for one; :meth:`note` then says why.
        """
        calibration = self._evidence.calibration
        if self._evidence.why_no_probability(age) or calibration is None:
            return None
        return calibration.chance_at_least(age, self.age, self._spread)

    def note(self, at_least: float = ADULT_AGE) -> str | None:
        """The model's age range if it is narrow, and why ``at_least`` has no probability."""
        return self._evidence.note(at_least)

    def to_dict(self, at_least: float = ADULT_AGE) -> dict[str, Any]:
        """Rounded plain data, as in the command's JSON, with the probability of ``at_least``."""
        chance = self.probability_at_least(at_least)
        return {
            "box": _rounded(self.box, 1),
            "age": round(self.age, 3),
            "interval": self.interval and _rounded(self.interval, 2),
            "probability_at_least": None if chance is None else {f"{at_least:g}": round(chance, 4)},
            "score": self.score and round(self.score, 4),
            "landmarks": self.landmarks and [_rounded(point, 1) for point in self.landmarks],
            "model_age_range": self.model_age_range and _rounded(self.model_age_range, 2),
            "note": self.note(at_least),
        }


@dataclass(frozen=True)
class Person(Face):
    """One person in a video. The age is from their best frames, and the place from their last.

    Attributes:
        id: Counts from 1 in each video.
        first_seen: In seconds from the first frame.
        last_seen: Likewise.
    """

    id: int
    first_seen: float
    last_seen: float

    def to_dict(self, at_least: float = ADULT_AGE) -> dict[str, Any]:
        """A face's data, with ``id``, ``first_seen`` and ``last_seen``."""
        times = {"first_seen": round(self.first_seen, 3), "last_seen": round(self.last_seen, 3)}
        return {"id": self.id, **times, **super().to_dict(at_least)}


class VideoError(InputError):
    """A video that could not be read to its end. ``people`` has those in the part that could."""

    def __init__(self, message: str, people: Iterable[Person] = ()) -> None:
        super().__init__(message)
        self.people = list(people)


def _rounded(values: Iterable[float], digits: int) -> list[float]:
    return [round(value, digits) for value in values]
