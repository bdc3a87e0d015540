"""What a held-out list shares with what a model has seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from msdnn_mm.datasets.records import Record


@dataclass(frozen=True)
class Overlap:
    """The result of a leak check. Predictions files store it under these names.

    Args:
        images: The size of the held-out list.
        named: How many of its images name a person who could be compared.
        seen_person: How many show a person who was seen.
        same_file: How many were themselves seen, under whatever name.
        identity_mae: The MAE of guessing each person's median age as seen, or for a stranger
            everyone's. None if nobody is shared.
        sets: Where those people and pictures were seen.
        namesakes: How many name a subject whom only another set names, who is taken to be
            someone else.
        unchecked: What could not be compared. With anything here, the list is not known clean.
    """

    images: int
    named: int
    seen_person: int
    same_file: int
    identity_mae: float | None
    sets: Sequence[str] = ()
    namesakes: int = 0
    unchecked: Sequence[str] = ()

    @property
    def leaks(self) -> bool:
        return bool(self.seen_person or self.same_file)

    def __str__(self) -> str:
        if self.leaks:
            where = f" (in {', '.join(self.sets)})" if self.sets else ""
            return f"LEAK: {'; '.join(self._findings())}{where}."
        if self.unchecked:
            return f"leak not checked: {'; '.join(self.unchecked)}."
        if not self.named:
            return "no shared picture; people are not named."
        if self.namesakes:
            return (
                f"no shared picture or person. {self.namesakes} images have a subject whose name "
                "another source uses too; if those are the same people, set data.people=all."
            )
        return "no shared picture or person."

    def _findings(self) -> list[str]:
        findings = []
        if self.seen_person:
            findings.append(
                f"{self.seen_person / self.images:.1%} of the images ({self.seen_person} of "
                f"{self.images}) show a person seen before, and identity alone scores an MAE "
                f"of {self.identity_mae:.2f}"
            )
        if self.same_file:
            findings.append(f"{self.same_file} of {self.images} pictures were seen before")
        return findings


def median_ages(records: Sequence[Record]) -> dict[str, float]:
    """Each named person's median age, and under the empty name everyone's."""
    ages: dict[str, list[float]] = {}
    for record in records:
        ages.setdefault(record.person, []).append(record.age)
    ages[""] = [record.age for record in records]
    return {person: median(values) for person, values in ages.items() if values}


def identity_mae(
    records: Sequence[Record], guesses: Sequence[float | None], stranger: float
) -> float | None:
    """The MAE of each record's guess, which is None for a stranger. None if all are strangers."""
    if all(guess is None for guess in guesses):
        return None
    pairs = zip(records, guesses, strict=True)
    return sum(abs((stranger if g is None else g) - r.age) for r, g in pairs) / len(records)
