"""Which of a table's columns says who is in the photo.

Overlooking it would put a person on both sides of a split, so a doubt is a question, not a guess.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from msdnn_mm.datasets.columns import plain_name, renamed
from msdnn_mm.datasets.records import person_key
from msdnn_mm.datasets.tables import Table
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.text import first_few, words

NO_COLUMN = "none"
_RULED_OUT = " (not the person)"
_LABEL = "(id|no|nr|num|number|code|name|key)"
_PERSON = re.compile(
    f"(subject|subj|person|identity|patient|participant|individual|user|speaker|celebrity){_LABEL}?"
    f"|(celeb|volunteer|child|student|customer|employee){_LABEL}|pid|idnum|mrn"
)
_YES_OR_NO = frozenset(("", "yes", "no", "y", "n", "true", "false"))
# These may as well number the rows or name the files.
_PERHAPS_PERSON = ("id", "name", "fullname", "uid")
# A header with one of these words describes a person or a photo, and does not name anybody.
_ATTRIBUTES = frozenset(
    """age agency angle batch beard birth blur bottom brightness camera campus category center
    centre city clinic cohort collection color colour condition confidence country county dataset
    date day department device diagnosis dob emotion ethnic ethnicity expression facility fold
    format gender glasses grade hair height hospital lab language left lighting location make
    makeup mask month nationality occupation photographer picture pitch place pose prediction
    province quality race region resolution right roll school score session sex site size skin
    source split state study taken time timestamp top type used version visit ward wave week weight
    width x y w h yaw year yob""".split()  # noqa: SIM905
)
_MEASUREMENT = re.compile(r"-?\d*[.,]\d+|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}.*")
# A column of another name is taken for people from this many values, or from fewer in a short list.
_MANY_VALUES, _FEW_VALUES, _FEW_PHOTOS_EACH, _MOST_PHOTOS_EACH = 8, 4, 6, 200
_HOW_TO_NAME = (
    "Set data.person_column={} to keep its people apart, or data.person_column=none if no "
    "column names people (--person-column, for lists on the command line)."
)


def with_subjects(
    tables: Sequence[Table], person_column: str | None = None, ask: bool = True
) -> list[Table]:
    """The lists of one set, with the column that names people called ``subject``.

    They are judged together, since a short test list alone may show each person only once.

    Args:
        tables: The lists.
        person_column: That column's header, or ``none``. By default it is recognised.
        ask: Whether a doubt is an error. Otherwise the likeliest usual name is taken.
    """
    if not person_column:
        tables = _under_one_header(tables)
    cells = _pooled(tables)
    named = sorted((n for n in cells if _PERSON.fullmatch(plain_name(n))), key="subject".__ne__)
    perhaps = [name for name in cells if plain_name(name) in _PERHAPS_PERSON]
    if person_column:
        chosen = _given_column(tables, person_column)
        lookalikes = (name for name in cells if _looks_like_people(name, cells[name]))
        ruled_out = {*named, *perhaps, *lookalikes} - {chosen}
    else:
        row_numbers = {name for name in perhaps if _counts_rows(tables, name)}
        ruled_out = {name for name in row_numbers if _repeats(cells[name])}
        cells = {name: column for name, column in cells.items() if name not in row_numbers}
        perhaps = [name for name in perhaps if name not in row_numbers]
        named = [name for name in named if not _YES_OR_NO.issuperset(cells[name])]
        if not any(_repeats(cells[name]) for name in named):
            named += [name for name in perhaps if _repeats(cells[name])]
        if ask:
            _refuse_doubt(tables[0], cells, named)
        chosen = next(iter(named + perhaps), "")
    for name in ruled_out:  # So that a list written from these does not raise the doubt again.
        tables = [renamed(table, name, name + _RULED_OUT) for table in tables]
    if chosen and person_column:  # Its own header stays, so the setting fits lists that we write.
        tables = [replace(t, columns={**t.columns, "subject": t.columns[chosen]}) for t in tables]
    elif chosen:
        tables = [renamed(table, chosen, "subject") for table in tables]
    for table in tables if ask else ():
        _refuse_merged_cells(table, chosen)
    return list(tables)


def _under_one_header(tables: Sequence[Table]) -> Sequence[Table]:
    """Lists that each have their own name for the person, with one name for it."""
    headers = [[n for n in table.columns if _PERSON.fullmatch(plain_name(n))] for table in tables]
    if len({name for names in headers for name in names}) < 2 or max(map(len, headers)) > 1:
        return tables
    pairs = zip(tables, headers, strict=True)
    return [renamed(table, names[0], "subject") if names else table for table, names in pairs]


def _pooled(tables: Sequence[Table]) -> dict[str, list[str]]:
    """Each label column down all the tables, as people are compared."""
    names = dict.fromkeys(name for table in tables for name in table.columns)
    return {
        name: [
            person_key(cell)
            for table in tables
            for cell in table.columns.get(name, [""] * len(table.lines))
        ]
        for name in names
        if name not in ("path", "age") and not name.endswith(_RULED_OUT)
    }


def _given_column(tables: Sequence[Table], given: str) -> str:
    if plain_name(given) == NO_COLUMN:
        return ""
    for name in tables[0].columns:
        if plain_name(name) == plain_name(given) and all(name in t.columns for t in tables):
            return name
    lacking = min(tables, key=lambda table: plain_name(given) in map(plain_name, table.columns))
    raise InputError(
        f"{lacking.path} has no column {given!r}. It has {first_few(list(lacking.columns))}."
    )


def _refuse_doubt(table: Table, cells: dict[str, list[str]], named: list[str]) -> None:
    if len(named) > 1 and len({_grouping(cells[name]) for name in named}) > 1:
        raise InputError(
            f"{table.path}: the person could be the column {' or '.join(map(repr, named))}, and "
            f"they disagree. {_HOW_TO_NAME.format('NAME')}"
        )
    for name in () if named else cells:
        if _looks_like_people(name, cells[name]):
            raise InputError(
                f"{table.path}: the column {name!r} looks like people, with "
                f"{len(set(cells[name]) - {''})} values in {len(cells[name])} rows. "
                + _HOW_TO_NAME.format(name if name.isidentifier() else repr(name))
            )


def _refuse_merged_cells(table: Table, header: str) -> None:
    """A spreadsheet keeps the value of merged cells in the first of them only."""
    cells = table.columns.get("subject", [])
    counts = Counter(filter(person_key, cells))
    above_blanks = [cell for cell, below in pairwise(cells) if cell in counts and not below]
    named_once = sum(counts[cell] == 1 for cell in above_blanks)
    if named_once >= max(len(above_blanks) / 2, len(counts) / 5, 2) and cells[0]:
        blanks = [str(line) for line, cell in zip(table.lines, cells, strict=True) if not cell]
        raise InputError(
            f"{table.path}: the column {header!r} is blank in {len(blanks)} rows "
            f"({first_few(blanks)}), as merged cells leave it. Give the person in every row, or "
            "'unknown' where that is not known."
        )


def _looks_like_people(name: str, cells: list[str]) -> bool:
    if _ATTRIBUTES.intersection(words(name)) or not _repeats(cells):
        return False
    values, filled = set(cells) - {""}, sum(map(bool, cells))
    if sum(bool(_MEASUREMENT.fullmatch(value)) for value in values) > len(values) / 2:
        return False
    if len(values) >= _MANY_VALUES:
        return filled <= _MOST_PHOTOS_EACH * len(values) or len(values) > _MANY_VALUES**2
    return len(values) >= _FEW_VALUES and filled <= _FEW_PHOTOS_EACH * len(values)


def _counts_rows(tables: Sequence[Table], name: str) -> bool:
    def counts_up(cells: list[str]) -> bool:
        numbers = [int(cell) if cell.isdecimal() else -1 for cell in cells]
        return -1 not in numbers and all(b == a + 1 for a, b in pairwise(numbers))

    return all(counts_up(table.columns.get(name, [])) for table in tables)


def _repeats(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(set(filled)) < len(filled)


def _grouping(cells: list[str]) -> tuple[int, ...]:
    """Equal for two columns that put the same rows together."""
    first: dict[object, int] = {}
    return tuple(first.setdefault(cell or row, row) for row, cell in enumerate(cells))
