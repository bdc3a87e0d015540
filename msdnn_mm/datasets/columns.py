"""Which of a table's columns are the path, the age and the prediction."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from msdnn_mm.datasets.tables import TITLE_ROWS, Table, parse_number, read_table
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.text import caseless, first_few, words

# For each column, the headers that mean it, best first.
_PATH = (
    *("path", "filepath", "imagepath", "imgpath", "file", "filename", "image", "imagename"),
    *("img", "photo", "fullpath", "photopath", "imagefile"),
)
_AGE = ("age", "ageyears", "trueage", "realage", "gtage", "ageinyears")
_PREDICTION = ("prediction", "predicted", "predictedage", "predage", "pred", "estimate")
# With one of these words, a column says something about the age and is not the age.
_NOT_AN_AGE = frozenset(("std", "sd", "var", "group", "range", "band", "bin", "months", "days"))
_BIRTH = re.compile(r"birth|^dob$|^yob$|^born")


def plain_name(header: str) -> str:
    """A header without its spaces and punctuation."""
    return re.sub(r"[\W_]", "", caseless(header))


def read_columns(path: Path, age_column: str | None = None, predictions: bool = False) -> Table:
    """Read a table, and call its columns ``path``, ``age`` and, if asked, ``prediction``."""
    ages = (plain_name(age_column),) if age_column else _AGE
    wanted = {"path": _PATH, "age": ages} | ({"prediction": _PREDICTION} if predictions else {})
    table = read_table(path, lambda names: all(_find(names, known) for known in wanted.values()))
    if table is None:
        raise _no_header(path, list(wanted), age_column)
    found = {column: _find(table.columns, known) for column, known in wanted.items()}
    for header in table.columns:
        for column, chosen in found.items():
            if header != chosen and plain_name(header) == plain_name(chosen):
                raise InputError(f"{path} has two columns for '{column}'. Rename or remove one.")
    if not age_column and plain_name(found["age"]) != "age":
        others = [name for name in _age_columns(table) if name not in found.values()]
        if others:
            raise _which_age(path, [found["age"], *others], predictions)
    for column, header in found.items():
        table = renamed(table, header, column)
    return table


def renamed(table: Table, old: str, new: str) -> Table:
    """The table with one column renamed. A column that had that name is kept under another."""
    names = {new: f"{new} (not used)", old: new}
    return replace(table, columns={names.get(name, name): c for name, c in table.columns.items()})


def _find(headers: Iterable[str], spellings: Sequence[str]) -> str:
    by_spelling = {plain_name(header): header for header in headers}
    return next((by_spelling[spelling] for spelling in spellings if spelling in by_spelling), "")


def _age_columns(table: Table) -> list[str]:
    """The columns of numbers whose header speaks of an age."""
    return [
        name
        for name, cells in table.columns.items()
        if ("age" in words(name) or plain_name(name) in (*_AGE, "apparentage", "apparentageavg"))
        and not _NOT_AN_AGE.intersection(words(name))
        and plain_name(name) not in _PREDICTION
        and any(parse_number(cell) is not None for cell in cells[:100])
    ]


def _which_age(path: Path, names: Sequence[str], predictions: bool) -> InputError:
    setting = f", or set data.age_column={names[0]} (--age-column, for lists on the command line)"
    return InputError(
        f"{path}: the age could be the column {' or '.join(map(repr, names))}. Call the right one "
        f"'age'{'' if predictions else setting}."
    )


def _no_header(path: Path, required: Sequence[str], age_column: str | None) -> InputError:
    """The likeliest reason why no row names all the ``required`` columns."""
    table = read_table(path, lambda names: bool(_find(names, _PATH)))
    headers = list(table.columns) if table else []
    if table and age_column:
        return InputError(f"{path} has no column {age_column!r}. It has {first_few(headers)}.")
    if table and not _find(headers, _AGE):
        if ages := _age_columns(table):
            return _which_age(path, ages, "prediction" in required)
        if births := [name for name in headers if _BIRTH.search(plain_name(name))]:
            return InputError(
                f"{path} gives birth dates, in {births[0]!r}, and no ages. Add a column 'age': "
                "the years from the birth to the day of the photo."
            )
    return InputError(
        f"{path} has no header with the columns {', '.join(required)} in its first {TITLE_ROWS} "
        f"rows. Add the line '{','.join(required)}' above the data."
    )
