"""Labelled images, and what is wrong with the rest of their list."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from msdnn_mm.locations import cache_root
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import digest, printable, write_file
from msdnn_mm.utils.text import EXAMPLES, caseless

CHILD_AGE, ADULT_AGE, MAX_AGE = 13, 18, 125
CONTENT_BYTES = 16
NOBODY = "unknown"
_PLACEHOLDERS = frozenset(("", "-", "?", "n/a", "na", "nan", "none", "null", NOBODY))


class Record(NamedTuple):
    """One image.

    Attributes:
        path: As it was listed.
        age: In years.
        labels: The list's other columns. ``subject`` is the person.
        origin: Where it was listed, for messages.
        file: Where it was found.
        picture: What it shows, once :func:`~msdnn_mm.datasets.pictures.identify` has read it.
    """

    path: str
    age: float
    labels: dict[str, str]
    origin: str
    file: str = ""
    picture: bytes = b""

    @property
    def person(self) -> str:
        """Who this is, or an empty string where that is not known."""
        return person_key(self.labels.get("subject", ""))

    @property
    def content(self) -> bytes:
        """A hash of the file's bytes."""
        return self.picture[:CONTENT_BYTES]

    def is_in_share(self, share: float) -> bool:
        """True for about that share of images: the same in every run, and for any larger share."""
        return self.content[-1] < 256 * share


@dataclass
class Listing:
    """Records, and how they were chosen.

    Attributes:
        problems: What is wrong with the entries that are not records.
        protocol: Where they came from, in words.
        absent: How many images of a published list this copy lacks.
        seeded: Whether this is a part of a split that we made.
        repeats: Entries left out because they repeat a record's picture and age.
        left_out: How many of a public set's entries are known junk, by the reason.
    """

    records: list[Record]
    problems: list[str] = field(default_factory=list)
    protocol: str = ""
    absent: int = 0
    seeded: bool = False
    repeats: list[Record] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)

    def checked(self) -> list[Record]:
        """The records, or one error for all the problems."""
        if self.problems:
            raise InputError(_report(self.problems))
        if not self.records:
            raise InputError(f"There are no images in {self.protocol}. Add some.")
        return self.records


def person_key(subject: str) -> str:
    """A subject label as it is compared. A placeholder names nobody."""
    return "" if (key := caseless(subject)) in _PLACEHOLDERS else key


def age_problem(where: str, text: str) -> str:
    """The message for an age that cannot be one."""
    return f"{where}: the age is {repr(text) if text else 'empty'}. Give years, 0 to {MAX_AGE}."


def _report(problems: list[str]) -> str:
    lines = ["Fix or remove these entries:", *map(printable, problems[:EXAMPLES])]
    if len(problems) > EXAMPLES:
        lines.append(f"... and {len(problems) - EXAMPLES:,} more.")
        with suppress(OSError):  # The examples matter more than a cache that cannot be written.
            path = cache_root() / "problems" / f"{digest(problems)}.txt"
            write_file(path, "".join(f"{printable(problem)}\n" for problem in problems))
            lines[-1] += f" All are listed in {path}"
    return "\n  ".join(lines)


def first_by_content(records: list[Record], most: int) -> list[Record]:
    """A sample that is the same on any machine, whatever the files' names and order."""
    kept = set(sorted(record.content for record in records)[:most])
    return [record for record in records if record.content in kept]
