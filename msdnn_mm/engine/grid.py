"""A grid of configs, seeds and test sets, each step a run of ``msdnn train`` or ``msdnn test``."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from subprocess import run
from typing import Any

import yaml
from filelock import FileLock, Timeout

from msdnn_mm.locations import find_config
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import digest, write_file

_SETTINGS: dict[str, type] = {"options": list, "seeds": list, "tests": dict}


@dataclass(frozen=True)
class Job:
    """One training run and its tests. ``tests`` holds each one's config overrides."""

    name: str
    config: Path
    seed: int
    options: list[str]
    tests: dict[str, list[str]]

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


def run_grid(jobs: Sequence[Job], work_dir: Path, processes: int = 1) -> Iterator[str]:
    """Run what is not finished, saying what happens. Several of these can share one grid."""
    for timeout in (0, -1):  # First pass over the jobs that another process has; then wait.
        for job in jobs:
            job.folder(work_dir).mkdir(parents=True, exist_ok=True)
            try:
                with FileLock(job.folder(work_dir) / "grid.lock", timeout=timeout):
                    yield from _run_job(job, job.folder(work_dir), processes)
            except Timeout:
                continue


def _run_job(job: Job, folder: Path, processes: int) -> Iterator[str]:
    options = [f"name={job.name!r}", f"randomness.seed={job.seed}", *job.options]
    claim = folder / "grid" / f"settings-{digest([job.config.name, options])}"
    if not claim.exists() and any(claim.parent.glob("settings-*")) and any(folder.glob("*.pth")):
        raise InputError(f"{folder} was trained with other settings. Rename the run, or delete it.")
    for stale in set(claim.parent.glob("settings-*")) - {claim}:
        stale.unlink()
    write_file(claim, "\n".join([job.config.name, *options]))
    steps = {"train": (["train", str(job.config), "--resume"], options)} | {
        f"test {name}": (["test", str(job.config), str(folder)], options + extra)
        for name, extra in job.tests.items()
    }
    several = ["torch.distributed.run", "--standalone", f"--nproc-per-node={processes}", "-m"]
    for step, (words, settings) in steps.items():
        done = folder / "grid" / f"done-{digest([words[0], settings])}"
        if done.exists():
            continue
        yield f"{job.name}, seed {job.seed}: {step}"
        command = [sys.executable, "-m", *several * (processes > 1), "msdnn_mm", *words]
        command += ["--work-dir", str(folder), "--launcher", "pytorch" if processes > 1 else "none"]
        log = folder / "grid" / "output.log"
        with log.open("ab") as stream:
            finished = run([*command, "--cfg-options", *settings], stdout=stream, stderr=stream)
        if finished.returncode:
            ending = os.linesep.join(log.read_text(errors="replace").splitlines()[-8:])
            raise InputError(f"That step failed; run again to go on. {log} ends:\n{ending}")
        write_file(done, step)


def _check(settings: Any, allowed: dict[str, type], required: str, path: Path) -> None:
    if not isinstance(settings, dict) or not settings.get(required):
        raise InputError(f"{path}: '{required}' is missing from {settings!r}.")
    for key, value in settings.items():
        if not isinstance(value, allowed.get(key, ())):
            expected = ", ".join(f"{name} ({kind.__name__})" for name, kind in allowed.items())
            raise InputError(f"{path}: '{key}: {value}' is not understood. Use {expected}.")
