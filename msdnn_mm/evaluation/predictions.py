"""Per-image predictions: the file that a test run saves, and a plain CSV from any other tool."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from msdnn_mm.datasets.records import Record, as_listing, fingerprint, image_keys
from msdnn_mm.datasets.tables import parse_number, read_table
from msdnn_mm.utils.errors import InputError, check_format
from msdnn_mm.utils.files import write_file

FORMAT, VERSION = "msdnn_mm predictions", 1
_LARGEST_PREDICTION = 1000


@dataclass(frozen=True)
class Run:
    """One model's predictions on one test list, in an order that depends on the list alone."""

    paths: list[str]
    ages: np.ndarray
    predictions: np.ndarray
    intervals: np.ndarray | None
    labels: dict[str, list[str]]
    about: dict[str, Any]

    @classmethod
    def of(
        cls,
        records: Sequence[Record],
        predictions: np.ndarray,
        intervals: np.ndarray | None,
        about: dict[str, Any],
    ) -> "Run":
        keys = image_keys(record.path for record in records)
        order = sorted(range(len(records)), key=lambda index: (keys[index], records[index].age))
        records = [records[index] for index in order]
        names = dict.fromkeys(name for record in records for name in record.labels)
        return cls(
            [record.path for record in records],
            np.array([record.age for record in records]),
            predictions[order],
            None if intervals is None else intervals[order],
            {name: [record.labels.get(name, "") for record in records] for name in names},
            about,
        )

    @cached_property
    def fingerprint(self) -> str:
        """Equal for runs on the same images with the same ages."""
        return fingerprint(self.paths, self.ages.tolist())

    def save(self, path: Path) -> None:
        if not np.isfinite(self.predictions).all():
            raise InputError("Some predictions are not numbers: this model has diverged.")
        stored = {
            "format": FORMAT,
            "version": VERSION,
            "about": self.about | {"test_fingerprint": self.fingerprint},
            "path": self.paths,
            "age": self.ages.tolist(),
            "prediction": self.predictions.round(6).tolist(),
            "interval": None if self.intervals is None else self.intervals.round(4).tolist(),
            "labels": self.labels,
        }
        write_file(path, json.dumps(stored))


def find_prediction_files(sources: Iterable[Path]) -> list[Path]:
    """The files themselves, and the saved predictions anywhere under the folders."""
    files = []
    for source in sources:
        found = [source]
        if source.is_dir():
            found = [
                p
                for p in sorted(source.resolve().rglob("[!.]*.json"))
                if p.parent.name == "predictions"
            ]
        if not found:
            raise InputError(f"{source} holds no predictions. Run msdnn test, or name a CSV file.")
        files += found
    return files


def read_run(path: Path) -> Run:
    """Read a saved run, or a ``path,age,prediction`` table."""
    return _read_saved(path) if path.suffix.lower() == ".json" else _read_plain(path)


def _read_saved(path: Path) -> Run:
    try:
        stored = json.loads(path.read_bytes())
        check_format(stored, FORMAT, VERSION, path)
        ages, predictions = np.array([stored["age"], stored["prediction"]], dtype=float)
        intervals = stored["interval"] and np.array(stored["interval"]).reshape(len(ages), 2)
        run = Run(stored["path"], ages, predictions, intervals, stored["labels"], stored["about"])
        if run.fingerprint != run.about["test_fingerprint"] or not np.isfinite(predictions).all():
            raise ValueError
        return run
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged or has been edited. Run the test again.") from None


def _read_plain(path: Path) -> Run:
    listing = as_listing(read_table(path, ("path", "age", "prediction")), path)
    predictions = []
    for record in listing.records:
        text = record.labels.pop("prediction")
        value = parse_number(text)
        predictions.append(math.nan if value is None else value)
        if not abs(predictions[-1]) < _LARGEST_PREDICTION:
            listing.problems.append(
                f"{record.origin} ({record.path}): the prediction is {text!r}. Give an age for "
                "every image, since leaving one out changes the test list."
            )
    return Run.of(
        listing.checked(), np.array(predictions), None, {"name": path.stem, "source": str(path)}
    )
