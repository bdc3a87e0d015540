"""The one table reader, for label lists and prediction files as people save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bs4 import UnicodeDammit

from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import unescape_cell

MAX_BYTES = 1 << 30
# For each column, the headers that mean it, best first.
HEADERS: Mapping[str, Sequence[str]] = {
    "path": "path filepath imagepath imgpath file filename image imagename img photo".split(),  # noqa: SIM905
    "age": ("age", "ageyears", "trueage", "realage", "gtage"),
    "prediction": ("prediction", "predicted", "predictedage", "predage", "pred", "estimate"),
    "subject": ("subject", "subjectid", "person", "personid", "identity"),
}
_TITLE_ROWS = 50
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Table:
    """Named columns of text, with the line on which each row ends and the rows left out."""

    columns: dict[str, list[str]]
    lines: list[int]
    problems: list[str]


def fold(text: str) -> str:
    """Text without the differences in letter case and Unicode form that systems add."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text).casefold()


def parse_number(text: str) -> float | None:
    """A number with a decimal point or comma, or None."""
    text = unicodedata.normalize("NFKC", text)
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def read_table(path: Path, required: Sequence[str]) -> Table:
    """Read a delimited text file whose header has the ``required`` columns."""
    text = _read_text(path)
    try:
        for delimiter in ",;\t|":
            reader = csv.reader(
                io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
            )
            for row in islice(reader, _TITLE_ROWS):
                names = _column_names(row)
                if set(required) <= set(names):
                    return _read_rows(path, names, ((reader.line_num, row) for row in reader))
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}). Check its quotation marks.") from None
    raise InputError(
        f"{path} has no header with the columns {', '.join(required)} in its first {_TITLE_ROWS} "
        f"rows. Add the line '{','.join(required)}' above the data, and save it as CSV."
    )


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of 1 GiB for a table. Split it.")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def _column_names(header: Sequence[str]) -> list[str]:
    names = [fold(unescape_cell(cell.strip())) for cell in header]
    plain = [re.sub(r"[\W_]", "", name) for name in names]
    if plain[:3] == ["", "idnum", "picturenum"]:  # CORAL's MORPH2 lists leave it unnamed.
        plain[0] = "path"
    for column, spellings in HEADERS.items():
        best = next((spelling for spelling in spellings if spelling in plain), None)
        names = [column if word == best else name for name, word in zip(names, plain, strict=True)]
    return names


def _read_rows(path: Path, names: list[str], rows: Iterator[tuple[int, list[str]]]) -> Table:
    while not names[-1]:
        names.pop()
    if repeated := sorted({name for name in names if name and names.count(name) > 1}):
        raise InputError(f"{path} has two columns for '{repeated[0]}'. Rename or remove one.")
    kept, lines, problems = [], [], []
    for line, row in rows:
        cells = [cell.strip() for cell in row]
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
    return Table(columns, lines, problems)


def _swallows_rows(cells: Sequence[str], width: int) -> bool:
    """Whether a cell of several lines holds further rows rather than a note."""
    lines = (line for cell in cells for line in cell.splitlines()[1:])
    return any(
        len(re.split(r"[,;\t|]", line)) >= width and re.search(r"\.\w", line) for line in lines
    )
