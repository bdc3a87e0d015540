"""Labelled images, and the lists that hold them."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msdnn_mm.datasets.names import AFAD_NAMES, CACD_NAMES, MORPH2_NAMES, Naming
from msdnn_mm.datasets.tables import Table, fold, parse_number, read_table
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import csv_bytes, digest, write_file

MAX_AGE = 125
# Files that systems leave in folders, and the rows that spreadsheets add under a table.
_NOT_AN_IMAGE = re.compile(
    r"(^|/)(\._[^/]*|thumbs\.db|\.ds_store)$|^((grand |sub)?total|sum|mean|average):?$", re.I
)
_NOBODY = frozenset(("", "-", "?", "n/a", "na", "nan", "none", "null", "unknown"))


class Record(NamedTuple):
    """One image: its path as listed, its age, other labels, where it was listed and found."""

    path: str
    age: float
    labels: dict[str, str]
    origin: str
    file: str = ""

    @property
    def person(self) -> str:
        """Who this is, or an empty string where that is not known."""
        return person_key(self.labels.get("subject", ""))


@dataclass
class Listing:
    """Records, with what is wrong with the rest, and how they were chosen."""

    records: list[Record]
    problems: list[str] = field(default_factory=list)
    protocol: str = ""
    absent: int = 0
    seeded: bool = False

    def checked(self) -> list[Record]:
        """The records, or one error that lists every problem."""
        if self.problems:
            raise InputError("\n  ".join(["Fix or remove these entries:", *self.problems]))
        if not self.records:
            raise InputError(f"There are no images in {self.protocol}. Add some.")
        return self.records


def person_key(subject: str) -> str:
    """A subject label as it is compared. A placeholder names nobody."""
    return "" if (key := fold(subject)) in _NOBODY else key


def read_list(path: Path, coral: Naming | None = None) -> Listing:
    """Read a ``path,age`` list. One of CORAL's is recognised, and its ages put in real years."""
    table = read_table(path, ("path", "age"))
    return as_listing(table, path, coral or _coral_naming(table))


def as_listing(table: Table, path: Path, coral: Naming | None = None) -> Listing:
    """Check a table's rows and make records of them."""
    listing = Listing([], list(table.problems), protocol=str(path))
    others = {name: cells for name, cells in table.columns.items() if name not in ("path", "age")}
    rows = zip(table.lines, table.columns["path"], table.columns["age"], strict=True)
    for index, (line, listed, text) in enumerate(rows):
        origin, age = f"{path}, row {line}", parse_number(text)
        if "\\" in listed:  # Windows' separator, unless it is really part of a name here.
            listed = listed.replace(os.sep if os.path.isfile(path.parent / listed) else "\\", "/")
        if _NOT_AN_IMAGE.search(listed):
            continue
        labels = {name: cells[index] for name, cells in others.items()}
        if coral and age is not None:
            age += coral.coral_offset
            labels = {"race": labels["race"]} if "race" in labels else {}
            labels |= {name: text for name, text in coral.labels(listed).items() if name != "age"}
        if not listed:
            listing.problems.append(f"{origin}: the path is empty.")
        elif age is None or not 0 <= age <= MAX_AGE:
            listing.problems.append(age_problem(f"{origin} ({listed})", text))
        else:
            listing.records.append(Record(listed, age, labels, origin))
    return listing


def age_problem(where: str, text: str) -> str:
    """The message for an age that cannot be one."""
    return f"{where}: the age is {repr(text) if text else 'empty'}. Give years, 0 to {MAX_AGE}."


def list_as_csv(folder: Path, records: Sequence[Record]) -> bytes:
    """A list to be saved in ``folder``, with paths that lead from there to the images."""
    names = list(dict.fromkeys(name for record in records for name in record.labels))
    start = folder.resolve()

    @cache
    def lead(parent: str) -> str:
        return f"{os.path.relpath(parent, start)}/".replace(os.sep, "/").removeprefix("./")

    rows = (
        [lead(os.path.dirname(r.file)) + os.path.basename(r.file), f"{r.age:.15g}"]
        + [r.labels.get(name, "") for name in names]
        for r in records
    )
    return csv_bytes([["path", "age", *names], *rows])


def write_list(path: Path, records: Sequence[Record]) -> None:
    """Save a ``path,age`` list."""
    write_file(path, list_as_csv(path.parent, records))


def image_keys(paths: Iterable[str]) -> list[str]:
    """Paths without the folder that they share, which differs from one machine to the next."""
    keys = [fold(path).replace("\\", "/") for path in paths]
    shared = os.path.commonprefix(keys).rfind("/") + 1  # noqa: RUF071
    return [key[shared:] for key in keys]


def fingerprint(paths: Iterable[str], ages: Iterable[float]) -> str:
    """Names a list of images and ages, whatever its order or location."""
    return digest(sorted(zip(image_keys(paths), (round(age * 100) for age in ages), strict=True)))


def _coral_naming(table: Table) -> Naming | None:
    sample = list(zip(table.columns["path"][:100], table.columns["age"], strict=False))
    for naming in (MORPH2_NAMES, CACD_NAMES, AFAD_NAMES):
        offset = sum(
            float(naming.labels(path).get("age", "nan")) - naming.coral_offset == parse_number(age)
            for path, age in sample
        )
        if offset > 0.9 * len(sample):
            return naming
    return None
