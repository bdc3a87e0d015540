"""The part of an audit that needs no pixels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from msdnn_mm.datasets.records import Record
from msdnn_mm.datasets.tables import fold


@dataclass(frozen=True)
class Overlap:
    """What a held-out list shares with a training list.

    Args:
        images: The size of the held-out list.
        named: How many of its images name their person.
        seen_person: How many show a person who is in training.
        same_file: How many are themselves in training.
        identity_mae: The MAE of guessing each person's median training age, or for a stranger
            everyone's. None if nobody is shared.
    """

    images: int
    named: int
    seen_person: int
    same_file: int
    identity_mae: float | None

    @classmethod
    def between(cls, train: Sequence[Record], held_out: Sequence[Record]) -> "Overlap":
        ages = defaultdict(list)
        for record in train:
            ages[record.person].append(record.age)
        guesses = {person: median(values) for person, values in ages.items() if person}
        people = [record.person for record in held_out]
        seen = sum(person in guesses for person in people)
        identity_mae = None
        if seen:
            stranger = median(record.age for record in train)
            errors = (
                abs(guesses.get(p, stranger) - r.age) for p, r in zip(people, held_out, strict=True)
            )
            identity_mae = sum(errors) / len(held_out)
        files = set(map(file_identity, train))
        same = sum(file_identity(record) in files for record in held_out)
        return cls(len(held_out), sum(map(bool, people)), seen, same, identity_mae)

    @property
    def leaks(self) -> bool:
        return bool(self.seen_person or self.same_file)

    def __str__(self) -> str:
        parts = []
        if self.seen_person:
            parts.append(
                f"{self.seen_person / self.images:.1%} of the images ({self.seen_person} of "
                f"{self.images}) show a person seen in training, and identity alone scores an MAE "
                f"of {self.identity_mae:.2f}"
            )
        if self.same_file:
            parts.append(f"{self.same_file} of {self.images} files are in both lists")
        if parts:
            return f"LEAK: {'; '.join(parts)}."
        return "no shared file or person." if self.named else "no shared file; nobody is named."


def file_identity(record: Record) -> str:
    """The file where it was found, else its path as listed."""
    return record.file or fold(record.path)
