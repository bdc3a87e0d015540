"""``path,age`` lists: from tables to records, and back."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from msdnn_mm.datasets.columns import read_columns
from msdnn_mm.datasets.names import CORAL_NAMINGS, Naming
from msdnn_mm.datasets.people import with_subjects
from msdnn_mm.datasets.ranges import RANGE, AgeRange
from msdnn_mm.datasets.records import MAX_AGE, NOBODY, Listing, Record, age_problem
from msdnn_mm.datasets.tables import Table, parse_number
from msdnn_mm.utils.files import csv_bytes, write_file

# Files that systems leave in folders, and the rows that spreadsheets add under a table.
_NOT_AN_IMAGE = re.compile(
    r"(^|/)(\._[^/]*|thumbs\.db|\.ds_store)$|^((grand |sub)?total|sum|mean|average):?$", re.I
)


def read_tables(
    paths: Sequence[Path], person_column: str | None = None, age_column: str | None = None
) -> list[Table]:
    """The lists of one set, with their columns under our names."""
    tables = [from_coral(read_columns(path, age_column)) for path in paths]
    return with_subjects(tables, person_column)


def read_list(path: Path) -> Listing:
    """Read one list, without looking for its images."""
    return as_listing(read_tables([path])[0])


def as_listing(table: Table) -> Listing:
    """Check a table's rows and make records of them."""
    path = table.path
    listing = Listing([], list(table.problems), protocol=str(path))
    others = {name: cells for name, cells in table.columns.items() if name not in ("path", "age")}
    rows = zip(table.lines, table.columns["path"], table.columns["age"], strict=True)
    for index, (line, listed, text) in enumerate(rows):
        origin, age = f"{path}, row {line}", parse_number(text)
        if span := age is None and AgeRange.parse(text):
            age = span.typical
        if "\\" in listed:  # Windows' separator, unless it is really part of a name here.
            listed = listed.replace(os.sep if os.path.isfile(path.parent / listed) else "\\", "/")
        if _NOT_AN_IMAGE.search(listed):
            continue
        if not listed:
            listing.problems.append(f"{origin}: the path is empty.")
        elif age is None or not 0 <= age <= MAX_AGE:
            listing.problems.append(age_problem(f"{origin} ({listed})", text))
        else:
            labels = {name: cells[index] for name, cells in others.items()}
            if span:
                labels[RANGE] = str(span)
            listing.records.append(Record(listed, age, labels, origin))
    return listing


def from_coral(table: Table, naming: Naming | None = None) -> Table:
    """One of CORAL's lists in real years, with the labels in its names. Others stay as they are."""
    naming = naming or coral_naming(table, offset=True)
    if naming is None:
        return table
    paths, ages = table.columns["path"], table.columns["age"]
    years = [
        text if (age := parse_number(text)) is None else f"{age + naming.coral_offset:g}"
        for text in ages
    ]
    labels = list(map(naming.labels, paths))
    columns = {name: cells for name, cells in table.columns.items() if name in ("path", "race")}
    for name in naming.pattern.groupindex:
        columns[name] = years if name == "age" else [found.get(name, "") for found in labels]
    return replace(table, columns=columns)


def coral_naming(table: Table, offset: bool) -> Naming | None:
    """The set whose file names a table has, with its ages in real years or with CORAL's offset."""
    sample = list(zip(table.columns["path"][:100], table.columns["age"], strict=False))
    for naming in CORAL_NAMINGS:
        shift = naming.coral_offset if offset else 0
        agreeing = sum(
            float(naming.labels(path).get("age", "nan")) - shift == parse_number(age)
            for path, age in sample
        )
        if agreeing > 0.9 * len(sample):
            return naming
    return None


def list_as_csv(folder: Path, records: Sequence[Record]) -> bytes:
    """A list to be saved in ``folder``, with paths that lead from there to the images."""
    names = list(dict.fromkeys(name for record in records for name in record.labels))
    blanks = {"subject": NOBODY}  # An empty one could be taken for a merged cell.
    start = folder.resolve()

    @cache
    def lead(parent: str) -> str:
        try:
            parent = os.path.relpath(parent, start)
        except ValueError:  # No relative path leads to another of Windows' drives.
            parent = os.path.abspath(parent)
        return f"{parent}/".replace(os.sep, "/").removeprefix("./")

    rows = (
        [lead(os.path.dirname(r.file)) + os.path.basename(r.file), f"{r.age:.15g}"]
        + [r.labels.get(name) or blanks.get(name, "") for name in names]
        for r in records
    )
    return csv_bytes([["path", "age", *names], *rows])


def write_list(path: Path, records: Sequence[Record]) -> None:
    """Save a ``path,age`` list."""
    write_file(path, list_as_csv(path.parent, records))
