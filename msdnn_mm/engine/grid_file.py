"""Reading a grid: configs, seeds and test sets, as jobs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from msdnn_mm.locations import find_config
from msdnn_mm.utils.errors import InputError

_SETTINGS: dict[str, Any] = {"options": list, "seeds": list, "tests": dict, "folds": int | str}


@dataclass(frozen=True)
class Job:
    """One training run and its tests. ``tests`` holds each one's config overrides."""

    name: str
    config: Path
    seed: int
    options: list[str]
    tests: dict[str, list[str]]
    folds: int | str | None = None
    fold: int | None = None

    @property
    def title(self) -> str:
        return f"{self.name}, seed {self.seed}" + f", fold {self.fold}" * (self.fold is not None)

    def all_options(self) -> list[str]:
        options = [f"name={self.name!r}", f"randomness.seed={self.seed}", *self.options]
        if self.folds:
            options += [f"data.folds={self.folds}", f"data.fold={self.fold or 0}"]
        return options

    def folder(self, work_dir: Path) -> Path:
        fold = "" if self.fold is None else f"_fold{self.fold}"
        return work_dir / self.name / f"seed{self.seed}{fold}"


def read_grid(path: Path, overrides: Sequence[str] = ()) -> list[Job]:
    """The jobs in a grid file. A run's options add to the grid's; its other settings replace."""
    try:
        grid = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    _check(grid, {"runs": list, **_SETTINGS}, "runs", path)
    jobs = []
    for entry in grid["runs"]:
        _check(entry, {"config": str, "name": str, **_SETTINGS}, "config", path)
        beside = path.parent / entry["config"]
        config = beside if beside.is_file() else find_config(entry["config"])
        name, settings = entry.get("name", config.stem), grid | entry
        if not re.fullmatch(r"\w[\w.+-]*", name):
            raise InputError(f"{path}: the name {name!r} must be letters, digits, _, ., + or -.")
        options = list(map(str, [*grid.get("options", []), *entry.get("options", []), *overrides]))
        tests = {
            test: list(map(str, extra or []))
            for test, extra in settings.get("tests", {"own": []}).items()
        }
        folds, seeds = settings.get("folds"), settings.get("seeds", [0])
        if folds is not None and (any(tests.values()) or not folds):
            raise InputError(f"{path}: folds is 2 or more, or people, and takes no other tests.")
        jobs += [Job(name, config, seed, options, tests, folds) for seed in seeds]
    if len({(job.name, job.seed) for job in jobs}) < len(jobs):
        raise InputError(f"{path}: two runs have the same name and seed. Give each its own name.")
    return jobs


def _check(settings: Any, allowed: dict[str, Any], required: str, path: Path) -> None:
    if not isinstance(settings, dict) or not settings.get(required):
        raise InputError(f"{path}: '{required}' is missing from {settings!r}.")
    for key, value in settings.items():
        if not isinstance(value, allowed.get(key, ())):
            expected = ", ".join(
                f"{name} ({getattr(kind, '__name__', kind)})" for name, kind in allowed.items()
            )
            raise InputError(f"{path}: '{key}: {value}' is not understood. Use {expected}.")
