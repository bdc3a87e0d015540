"""Finding and reading runs: saved predictions, and plain tables from any other tool."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from msdnn_mm.datasets.columns import read_columns
from msdnn_mm.datasets.lists import as_listing
from msdnn_mm.datasets.people import with_subjects
from msdnn_mm.datasets.records import Record
from msdnn_mm.datasets.tables import parse_number
from msdnn_mm.formats.predictions import Run, read_saved
from msdnn_mm.formats.work_dir import PREDICTIONS
from msdnn_mm.utils.errors import InputError

_LARGEST_PREDICTION = 1000


def find_prediction_files(sources: Iterable[Path]) -> list[Path]:
    """The files themselves, and the saved predictions anywhere under the folders."""
    files = []
    for source in sources:
        found = [source]
        if source.is_dir():
            found = [
                p
                for p in sorted(source.resolve().rglob("[!.]*.json"))
                if p.parent.name == PREDICTIONS
            ]
        if not found:
            raise InputError(f"{source} holds no predictions. Run msdnn test, or name a CSV file.")
        files += found
    return files


def read_run(path: Path) -> Run:
    """Read a saved run, or a ``path,age,prediction`` table."""
    return read_saved(path) if path.suffix.lower() == ".json" else _read_plain(path)


def _read_plain(path: Path) -> Run:
    (table,) = with_subjects([read_columns(path, predictions=True)], ask=False)
    listing = as_listing(table)
    rows: dict[str, tuple[Record, float]] = {}
    for record in listing.records:
        text = record.labels.pop("prediction")
        value = parse_number(text)
        if value is None or not abs(value) < _LARGEST_PREDICTION:
            listing.problems.append(
                f"{record.origin} ({record.path}): the prediction is {text!r}. Give an age for "
                "every image, since leaving one out changes the test list."
            )
            continue
        # A repeated row would narrow the interval as if it were another image.
        first, first_value = rows.setdefault(record.path, (record, value))
        if first.age != record.age or not math.isclose(first_value, value, abs_tol=0.01):
            listing.problems.append(
                f"{first.origin} and {record.origin}: {record.path} has two ages or two "
                "predictions. Keep one row."
            )
    listing.checked()
    records, predictions = zip(*rows.values(), strict=True)
    return Run.of(records, np.array(predictions), None, {"name": path.stem, "source": str(path)})
