"""Labels that are ranges of ages, such as ``20-29``, ``70+`` or ``(25, 32)``."""

import re
from typing import NamedTuple

from msdnn_mm.datasets.records import MAX_AGE

# The label in which a record keeps its range.
RANGE = "age_range"
_CLOSED = re.compile(r"(\d{1,3})\s*(?:[-–—]|to)\s*(\d{1,3})|[(\[](\d{1,3})\s*[,-]\s*(\d{1,3})[)\]]")
_OPEN = re.compile(r"(\d{1,3})\s*(?:\+|or over|and over)|(?:more than|over|>=?|≥)\s*(\d{1,3})")
# Most people in a range with no upper end, or a very wide one, are in its first years.
_OPEN_YEARS, _WIDEST = 10, 30


class AgeRange(NamedTuple):
    """Whole years, both ends included."""

    low: int
    high: int

    @classmethod
    def parse(cls, text: str) -> "AgeRange | None":
        """The range that a cell states, or None."""
        text = " ".join(text.lower().split())
        match = _CLOSED.fullmatch(text) or _OPEN.fullmatch(text)
        ends = [int(end) for end in match.groups() if end] if match else []
        if not ends or not ends[0] <= ends[-1] <= MAX_AGE:
            return None
        return cls(ends[0], ends[1] if len(ends) == 2 else MAX_AGE)

    @property
    def typical(self) -> float:
        """The one age that stands for it in training."""
        width = self.high - self.low
        return self.low + (width if width <= _WIDEST else _OPEN_YEARS) / 2

    def __str__(self) -> str:
        return f"{self.low}+" if self.high == MAX_AGE else f"{self.low} to {self.high}"
