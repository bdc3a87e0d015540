"""Reading a grid: configs, seeds and test sets, as jobs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from msdnn_mm.locations import find_config
from msdnn_mm.utils.errors import InputError

_SETTINGS: dict[str, type] = {"options": list, "seeds": list, "tests": dict}


@dataclass(frozen=True)
class Job:
    """One training run and its tests. ``tests`` holds each one's config overrides."""

    name: str
    config: Path
    seed: int
    options: list[str]
    tests: dict[str, list[str]]

    def all_options(self) -> list[str]:
        return [f"name={self.name!r}", f"randomness.seed={self.seed}", *self.options]

    def folder(self, work_dir: Path) -> Path:
        return work_dir / self.name / f"seed{self.seed}"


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
        jobs += [Job(name, config, seed, options, tests) for seed in settings.get("seeds", [0])]
    if len({(job.name, job.seed) for job in jobs}) < len(jobs):
        raise InputError(f"{path}: two runs have the same name and seed. Give each its own name.")
    return jobs


def _check(settings: Any, allowed: dict[str, type], required: str, path: Path) -> None:
    if not isinstance(settings, dict) or not settings.get(required):
        raise InputError(f"{path}: '{required}' is missing from {settings!r}.")
    for key, value in settings.items():
        if not isinstance(value, allowed.get(key, ())):
            expected = ", ".join(f"{name} ({kind.__name__})" for name, kind in allowed.items())
            raise InputError(f"{path}: '{key}: {value}' is not understood. Use {expected}.")
