"""Per-image predictions, as a test run saves them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from msdnn_mm.formats.fingerprints import fingerprint, image_keys
from msdnn_mm.utils.errors import InputError, check_format
from msdnn_mm.utils.files import write_file

FORMAT, VERSION = "msdnn_mm predictions", 2


class Labelled(Protocol):
    """An image with its true age, such as a dataset's record."""

    @property
    def path(self) -> str: ...
    @property
    def age(self) -> float: ...
    @property
    def labels(self) -> dict[str, str]: ...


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
        records: Sequence[Labelled],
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


def read_saved(path: Path) -> Run:
    """Read what :meth:`Run.save` wrote, in this release or an earlier one."""
    try:
        stored = json.loads(path.read_bytes())
        check_format(stored, FORMAT, VERSION, path)
        ages, predictions = np.array([stored["age"], stored["prediction"]], dtype=float)
        intervals = stored["interval"] and np.array(stored["interval"]).reshape(len(ages), 2)
        if stored["version"] == 1 and stored["about"].get("leak"):
            stored["about"]["leak"]["unchecked"] = ["version 0.1.0 compared file names only"]
        run = Run(stored["path"], ages, predictions, intervals, stored["labels"], stored["about"])
        if run.fingerprint != run.about["test_fingerprint"] or not np.isfinite(predictions).all():
            raise ValueError
        return run
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged or has been edited. Run the test again.") from None
