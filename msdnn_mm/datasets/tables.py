"""The one table reader, for label lists and prediction files as people save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bs4 import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook

from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import unescape_cell
from msdnn_mm.utils.text import caseless

MAX_BYTES, MAX_WORKBOOK_BYTES = 1 << 30, 100 << 20
TEXT_SUFFIXES, WORKBOOK_SUFFIXES = (".csv", ".tsv"), (".xlsx", ".xls", ".ods")
# Label files that are not tables, and what each is.
OTHER_FORMATS = {".mat": "a MATLAB file", ".json": "JSON", ".jsonl": "JSON", ".parquet": "Parquet"}
TITLE_ROWS = 50
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")

# Each row with the number of the line on which it ends.
Rows = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Table:
    """Named columns of text, with the line on which each row ends and the rows left out."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]
    problems: list[str]


def parse_number(text: str) -> float | None:
    """A number with a decimal point or comma, or None."""
    text = unicodedata.normalize("NFKC", text)
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def read_table(path: Path, is_header: Callable[[list[str]], bool]) -> Table | None:
    """Read delimited text or a workbook, from the first row that ``is_header``. None if none is."""
    suffix = path.suffix.lower()
    if suffix in OTHER_FORMATS:
        raise _not_a_table(path, OTHER_FORMATS[suffix])
    try:
        is_workbook = suffix in WORKBOOK_SUFFIXES
        limit = MAX_WORKBOOK_BYTES if is_workbook else MAX_BYTES
        if path.stat().st_size > limit:
            raise InputError(f"{path} is over the limit of {limit >> 20} MiB. Split it.")
        tables = _tables(path, _sheets(path) if is_workbook else _readings(path), is_header)
        table = next(tables, None)
        if is_workbook and next(tables, None):
            raise InputError(f"{path} has several sheets with a list. Save each as its own file.")
        return table
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}). Check its quotation marks.") from None
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it as CSV.") from None


def _not_a_table(path: Path, what: str) -> InputError:
    return InputError(
        f"{path} is {what}, not a table. Write its paths and ages to a CSV file, under the "
        "header 'path,age'."
    )


def _readings(path: Path) -> Iterator[Rows]:
    """A text file's rows, by each separator in turn."""
    data = path.read_bytes()
    if data.startswith(b"MATLAB"):
        raise _not_a_table(path, OTHER_FORMATS[".mat"])
    if data.startswith(b"PK\3\4"):
        raise InputError(f"{path} is a workbook or archive, not text. Give it its real suffix.")
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if re.match(r'\s*(\[\s*[\[{]|\{\s*")', text):
        raise _not_a_table(path, OTHER_FORMATS[".json"])
    for delimiter in ",;\t|":
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        yield ((reader.line_num, row) for row in reader)


def _sheets(path: Path) -> Iterator[Rows]:
    def as_text(cell: object) -> str:
        return f"{cell:.15g}" if isinstance(cell, float) else str(cell)

    with CalamineWorkbook.from_path(path) as workbook:
        for name in workbook.sheet_names:
            cells = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
            yield enumerate((list(map(as_text, row)) for row in cells), 1)


def _tables(
    path: Path, readings: Iterable[Rows], is_header: Callable[[list[str]], bool]
) -> Iterator[Table]:
    for rows in readings:
        for _, row in islice(rows, TITLE_ROWS):
            names = [caseless(unescape_cell(cell.strip())) for cell in row]
            if names[:3] == ["", "id_num", "picture_num"]:  # CORAL's MORPH2 lists leave it unnamed.
                names[0] = "path"
            if is_header(names):
                yield _read_rows(path, names, rows)
                break


def _read_rows(path: Path, names: list[str], rows: Rows) -> Table:
    while not names[-1]:
        names.pop()
    if repeated := sorted({name for name in names if name and names.count(name) > 1}):
        raise InputError(f"{path} has two columns for '{repeated[0]}'. Rename or remove one.")
    kept, lines, problems = [], [], []
    is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
    for line, row in rows:
        cells = [cell.strip() for cell in row]
        if is_workbook:  # It has no separators or quotes to go wrong.
            cells = [cell.replace("\n", " ") for cell in cells[: len(names)]]
        if any(cells[len(names) :]):
            problems.append(
                f"{path}, row {line}: more cells than the header has. Quote a value that holds "
                "the separator, such as a decimal comma."
            )
        elif any("\n" in cell for cell in cells) and _swallows_rows(cells, len(names)):
            problems.append(f"{path}, row {line}: a quotation mark above is never closed.")
        elif any(cells):
            kept.append(cells + [""] * (len(names) - len(cells)))
            lines.append(line)
    columns = {
        name: [unescape_cell(cells[index]) for cells in kept]
        for index, name in enumerate(names)
        if name
    }
    return Table(path, columns, lines, problems)


def _swallows_rows(cells: Sequence[str], width: int) -> bool:
    """Whether a cell of several lines holds further rows rather than a note."""
    lines = (line for cell in cells for line in cell.splitlines()[1:])
    return any(
        len(re.split(r"[,;\t|]", line)) >= width and re.search(r"\.\w", line) for line in lines
    )
