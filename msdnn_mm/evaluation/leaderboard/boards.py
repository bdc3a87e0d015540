"""Sorting runs into boards, one for each test list, and into rows, one for each model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from msdnn_mm.datasets.names import UTKFACE_CODES, UTKFACE_NAMES
from msdnn_mm.datasets.records import person_key
from msdnn_mm.evaluation.folds import FOLD, with_folds_joined
from msdnn_mm.evaluation.overlap import Overlap
from msdnn_mm.formats.predictions import Run

CONSTANT = "constant guess"


@dataclass(frozen=True)
class Entry:
    """One model on one test list: a run for each seed."""

    name: str
    runs: list[Run]

    @property
    def about(self) -> dict[str, Any]:
        return self.runs[0].about

    @cached_property
    def predictions(self) -> np.ndarray:
        """(seeds, images)."""
        return np.stack([run.predictions for run in self.runs])

    @cached_property
    def errors(self) -> np.ndarray:
        """(seeds, images), positive where the estimate is too old."""
        return self.predictions - self.runs[0].ages

    @cached_property
    def seed_maes(self) -> np.ndarray:
        return np.abs(self.errors).mean(axis=1)

    @cached_property
    def intervals(self) -> np.ndarray | None:
        """(seeds, images, 2), if every run has them."""
        known = [run.intervals for run in self.runs if run.intervals is not None]
        return np.stack(known) if len(known) == len(self.runs) else None

    @cached_property
    def overlaps(self) -> list[Overlap]:
        """Each run's leak check. A run that had none is not known to be clean."""
        nothing = Overlap(0, 0, 0, 0, None, unchecked=["its training images are not known"])
        runs = [run for run in self.runs if not run.about.get("constant")]
        return [Overlap(**r.about["leak"]) if r.about.get("leak") else nothing for r in runs]


@dataclass(frozen=True)
class Board:
    """Every model that was tested on one list, best first, and the constant guess."""

    title: str
    entries: list[Entry]
    labels: dict[str, list[str]]

    @property
    def first_run(self) -> Run:
        return self.models[0].runs[0]

    @property
    def ages(self) -> np.ndarray:
        return self.first_run.ages

    @property
    def models(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.about.get("constant")]

    @cached_property
    def folds(self) -> np.ndarray | None:
        """The fold that tested each image, if every cross-validated model had the same ones."""
        runs = (run for entry in self.models for run in entry.runs)
        found = {tuple(run.labels[FOLD]) for run in runs if "folds" in run.about}
        return np.array(found.pop(), dtype=int) if len(found) == 1 else None

    @cached_property
    def people(self) -> np.ndarray:
        """A number for each image's person. An unnamed file is a person of its own."""
        subjects = self.labels.get("subject", [""] * len(self.ages))
        numbers: dict[object, int] = {}
        pairs = zip(subjects, self.first_run.paths, strict=True)
        keys = (person_key(subject) or (path,) for subject, path in pairs)
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def make_boards(runs: Iterable[Run]) -> list[Board]:
    """Runs are ranked together only if their images and ages are the same."""
    by_list: dict[str, list[Run]] = defaultdict(list)
    for run in with_folds_joined(runs):
        by_list[run.fingerprint].append(run)
    titles = _distinct(
        [
            next((r.about["test_set"] for r in group if "test_set" in r.about), "test list")
            for group in by_list.values()
        ],
        [f"{len(group[0].ages):,} images" for group in by_list.values()],
    )
    titles = _distinct(titles, [str(number) for number in range(1, len(titles) + 1)])
    boards = []
    for title, group in zip(titles, by_list.values(), strict=True):
        ages = group[0].ages
        guess = np.full_like(ages, np.median(ages))
        constant = replace(group[0], predictions=guess, intervals=None, about={"constant": True})
        entries = [*_entries(group), Entry(CONSTANT, [constant])]
        labels = {name: cells for run in group for name, cells in run.labels.items() if any(cells)}
        if title.startswith(UTKFACE_NAMES.name):
            for name, meanings in UTKFACE_CODES.items():
                if name in labels:
                    labels[name] = [meanings.get(cell, cell) for cell in labels[name]]
        boards.append(Board(title, sorted(entries, key=lambda e: e.seed_maes.mean()), labels))
    return sorted(boards, key=lambda board: board.title)


def _entries(runs: Sequence[Run]) -> list[Entry]:
    """Only different seeds of one recipe on the same data share a row."""
    rows: dict[tuple, list[Run]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: not run.about.get("checkpoint", "").startswith("best")):
        about = run.about
        name = about["name"] + (f" ({about['variant']})" if about.get("variant") else "")
        key = (name, about.get("recipe"), about.get("fingerprint"), 0)
        is_copy = (
            other[0] == name and np.array_equal(seen.predictions, run.predictions)
            for other, row in rows.items()
            for seen in row
        )
        if any(is_copy):
            continue
        if any(seen.about.get("seed") == about.get("seed") for seen in rows.get(key, ())):
            key = (*key[:3], len(rows))  # Another checkpoint of a seed is not another seed.
        rows[key].append(run)
    details = [
        " ".join(
            str(row[0].about[k]) for k in ("data", "checkpoint", "source") if k in row[0].about
        )
        for row in rows.values()
    ]
    names = _distinct([key[0] for key in rows], details)
    names = _distinct(names, [str(number) for number in range(1, len(names) + 1)])
    return list(map(Entry, names, rows.values()))


def _distinct(names: Sequence[str], details: Sequence[str]) -> list[str]:
    counts = Counter(names)
    return [n if counts[n] == 1 else f"{n} [{d}]" for n, d in zip(names, details, strict=True)]
