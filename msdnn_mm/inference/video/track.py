"""One person's sightings, and whether another could be theirs."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from msdnn_mm.datasets.records import ADULT_AGE, CHILD_AGE
from msdnn_mm.inference.claims import Evidence
from msdnn_mm.inference.results import Person
from msdnn_mm.inference.video.sightings import Sighting

_BEST_KEPT, _RECENT_KEPT = 24, 4
# How far a face may be from where it was heading: in its own sides, and more for each second.
_REACH, _REACH_A_SECOND = 0.6, 5.0
_MOST_GROWTH = 1.8
# How alike a face must look: a moment later in the same scene, after a gap, and after a cut.
# Of pairs of strangers in FG-NET, 16%, 2% and 0.04% are as alike.
_ALIKE, _ALIKE_AFTER_A_GAP, _ALIKE_AFTER_A_CUT = 0.55, 0.7, 0.85
_GAP_SECONDS = 0.6
# One person's estimates keep within this ratio, once the offset is added to both.
_AGE_RATIO, _AGE_OFFSET = 1.55, 5
# A grimace can halve an estimate. A face this alike may be that far off, for this long.
_SURELY_ALIKE, _GRIMACE_SECONDS = 0.8, 1.5
# The log-odds that make a face a person: one certain sighting, or a few doubtful ones.
_ENOUGH_EVIDENCE = 5.5
# A face that appears in another's place may be that one, blurred or half hidden, for this long.
_CONTESTED_SECONDS = 0.45


class Track:
    """Keeps only the best and the latest sightings, so its size is fixed.

    Args:
        first: The sighting that starts it.
        time: When that was.
        is_contested: Whether it is where someone else was expected.

    Attributes:
        id: The person's number, once the tracker has given one.
    """

    def __init__(self, first: Sighting, time: float, is_contested: bool) -> None:
        self.id = 0
        self.first_seen = self.last_seen = self._last_of_its_age = time
        self._age = first.face.age
        self._is_contested = is_contested
        self._best: list[Sighting] = []
        self._recent: deque[Sighting] = deque(maxlen=_RECENT_KEPT)
        self._velocity, self._evidence = 0j, 0.0
        self.add(first, time)

    def add(self, sighting: Sighting, time: float) -> None:
        if time > self.last_seen:
            moved = (sighting.centre - self._recent[-1].centre) / (time - self.last_seen)
            self._velocity = (self._velocity + moved) / 2 if self._velocity else moved
        score = sighting.face.score or 0.5
        self._evidence += math.log(score / (1 - score + 1e-7))
        self.last_seen = time
        self._recent.append(sighting)
        if not self._is_of_its_age(sighting):
            return
        self._last_of_its_age = time
        self._best = sorted([*self._best, sighting], key=lambda each: -each.quality)[:_BEST_KEPT]
        weights = [each.quality for each in self._best]
        estimates = [(each.face.age, each.face._spread) for each in self._best]
        self._age, self._spread = np.average(estimates, axis=0, weights=weights).tolist()

    @property
    def is_person(self) -> bool:
        """Whether it is more than a passing false box."""
        has_lasted = self.last_seen - self.first_seen >= _CONTESTED_SECONDS
        return self._evidence >= _ENOUGH_EVIDENCE and (has_lasted or not self._is_contested)

    def distance(self, sighting: Sighting, time: float) -> float:
        """How far a face is from where this one should be by now, in its sides."""
        last = self._recent[-1]
        heading = last.centre + self._velocity * (time - self.last_seen)
        return min(abs(sighting.centre - heading), abs(sighting.centre - last.centre)) / last.side

    def mismatch(self, sighting: Sighting, time: float, last_cut: float) -> float:
        """How unlikely a face is to be this person's: infinite if it must not be."""
        gap, distance = time - self.last_seen, self.distance(sighting, time)
        growth = abs(math.log(sighting.side / self._recent[-1].side))
        reach = _REACH + _REACH_A_SECOND * gap
        was_cut = last_cut > self.last_seen
        if not was_cut and (distance > reach or growth > math.log(_MOST_GROWTH) + gap):
            return math.inf
        likeness = max(sighting.appearance @ s.appearance for s in (*self._recent, *self._best))
        needed = _ALIKE_AFTER_A_GAP if gap > _GAP_SECONDS else _ALIKE
        if not self._is_of_its_age(sighting):
            if was_cut or time - self._last_of_its_age > _GRIMACE_SECONDS:
                return math.inf
            needed = _SURELY_ALIKE
        if likeness < (_ALIKE_AFTER_A_CUT if was_cut else needed):
            return math.inf
        return float(1 - likeness) + self._ageing(sighting) + 0.3 * min(distance / reach, 1)

    def _ageing(self, sighting: Sighting) -> float:
        """How far a face's age is from this person's, as the log of a ratio."""
        own, other = (max(age, 0) + _AGE_OFFSET for age in (self._age, sighting.face.age))
        return abs(math.log(own / other))

    def _is_of_its_age(self, sighting: Sighting) -> bool:
        younger, older = sorted((self._age, sighting.face.age))
        is_child_and_adult = younger < CHILD_AGE and older >= ADULT_AGE
        return self._ageing(sighting) <= math.log(_AGE_RATIO) and not is_child_and_adult

    def person(self, evidence: Evidence, level: float) -> Person:
        """The result so far.

        Every frame of one face errs in much the same way, so the interval is that of one photo.
        """
        (interval,) = evidence.intervals(np.array([self._age]), np.array([self._spread]), level)
        face = replace(
            self._recent[-1].face, age=self._age, interval=interval, _spread=self._spread
        )
        return Person(
            **vars(face), id=self.id, first_seen=self.first_seen, last_seen=self.last_seen
        )
