"""Writing files so that a kill or a full disk never leaves half of one."""

import csv
import hashlib
import io
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.partials import partial_file

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}


@contextmanager
def atomic_open(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """Open a temporary file that becomes ``path`` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _naming_errors(path), partial_file(path) as (partial, descriptor):
        with open(descriptor, mode, **({} if "b" in mode else _TEXT)) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)


@contextmanager
def spooled_open(path: Path) -> Iterator[IO[str]]:
    """Like :func:`atomic_open`, for text that takes long to produce.

    It gathers in a file that the system removes if the process dies.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with _naming_errors(path), tempfile.TemporaryFile("w+", dir=path.parent, **_TEXT) as spool:
        yield spool
        spool.seek(0)
        with atomic_open(path) as stream:
            shutil.copyfileobj(spool, stream)


@contextmanager
def _naming_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:  # A full disk does not say which file it hit.
            error.filename = str(path)
        raise


def write_file(path: Path, content: str | bytes) -> None:
    """Write a whole file atomically."""
    with atomic_open(path, "w" if isinstance(content, str) else "wb") as stream:
        stream.write(content)


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path], overwrite: bool) -> None:
    """Refuse to replace an input at all, or an earlier result unless asked."""
    existing = [path for path in outputs if path.exists()]
    for source in inputs if existing else ():
        if source.exists() and any(path.samefile(source) for path in existing):
            raise InputError(f"{source} is an input of this command. Write somewhere else.")
    if existing and not overwrite:
        raise InputError(f"{existing[0]} exists. Write somewhere else, or pass --overwrite.")


def write_results(files: Mapping[Path, bytes], inputs: Iterable[Path], overwrite: bool) -> None:
    """Check all the files, then write them. A rerun may finish what a killed run began."""
    changed = [p for p, content in files.items() if not p.is_file() or p.read_bytes() != content]
    check_outputs(changed, inputs, overwrite)
    for path in changed:
        write_file(path, files[path])


def printable(text: str) -> str:
    """Text whose control characters are spelt out, so that a terminal shows it as it is."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def escape_cell(value: object) -> object:
    """Keep a spreadsheet from running text as a formula."""
    is_formula = isinstance(value, str) and value.lstrip("'").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value


def unescape_cell(text: str) -> str:
    """Undo :func:`escape_cell`, so that our own tables read back as they were."""
    return text[1:] if text[:1] == "'" and text.lstrip("'").startswith(_FORMULA_STARTS) else text


def write_rows(stream: IO[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV rows whose text stays text."""
    csv.writer(stream).writerows([escape_cell(cell) for cell in row] for row in rows)


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """A whole CSV file."""
    stream = io.StringIO()
    write_rows(stream, rows)
    return stream.getvalue().encode(errors="backslashreplace")


def digest(data: object) -> str:
    """A short, stable name for plain data."""
    text = json.dumps(data, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
