"""Running a grid's jobs, and never reusing a result that is out of date."""

import hashlib
import os
import sys
import traceback
from collections.abc import Generator, Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from mmengine.config import Config

from msdnn_mm.compat.runner import runs_forgotten
from msdnn_mm.engine.configs import load_config, parents_of
from msdnn_mm.engine.data import RunData
from msdnn_mm.engine.grid_file import Job
from msdnn_mm.engine.side_by_side import light_jobs, side_by_side
from msdnn_mm.engine.stock import run_stock
from msdnn_mm.evaluation.leaks import contents_digest
from msdnn_mm.formats.work_dir import WorkDir
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import digest, write_file
from msdnn_mm.utils.processes import run_tied
from msdnn_mm.weights.model_file import find_weights

# Settings that cannot change what training makes.
_NOT_TRAINING = ("test_dataloader", "test_evaluator", "test_cfg", "log_level", "work_dir")


class Grid:
    """Runs what is not finished. Several of these can share one work folder.

    A step is finished only for the config, pictures, labels and weights that it was run with.

    Attributes:
        results: The predictions of the jobs' tests, once :meth:`run` has ended.
    """

    def __init__(self, jobs: Sequence[Job], work_dir: Path, processes: int = 1) -> None:
        self._jobs, self._work_dir, self._processes = jobs, work_dir, processes
        self._finished: dict[str, list[Path]] = {}
        self.results: list[Path] = []

    def run(self) -> Iterator[str]:
        """Run every job, saying what happens."""
        jobs = [fold for job in self._jobs for fold in folds_of(job)]
        light = light_jobs(jobs) if self._processes == 1 else []
        for job in jobs:
            if job not in light:
                yield from self._attempt(job)
        for messages, finished in side_by_side(partial(self._attempt_alone, self._work_dir), light):
            self._finished |= finished
            yield from messages
        for job in jobs:
            if job.title not in self._finished:
                yield from self._attempt(job, wait=True)
        self.results = [path for job in jobs for path in self._finished[job.title]]

    def _attempt(self, job: Job, wait: bool = False) -> Iterator[str]:
        """Finish a job, unless another grid's process has it and we are not to wait."""
        folder = WorkDir(job.folder(self._work_dir))
        folder.path.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout), FileLock(folder.path / "grid.lock", timeout=-1 if wait else 0):
            yield from self._train(job, folder)
            results = []
            for name, options in job.tests.items():
                results += yield from self._test(job, folder, name, options)
            self._finished[job.title] = results

    @classmethod
    def _attempt_alone(cls, work_dir: Path, job: Job) -> tuple[list[str], dict[str, list[Path]]]:
        """In another process: what it said, and what it finished."""
        grid = cls([job], work_dir)
        return list(grid._attempt(job)), grid._finished

    def _train(self, job: Job, folder: WorkDir) -> Iterator[str]:
        config, notes = load_config(str(job.config), job.all_options()), folder.path / "grid"
        settings = {
            key: value for key, value in config.to_dict().items() if key not in _NOT_TRAINING
        }
        parents = [_file_digest(name) for name in parents_of(config) if "://" not in name]
        inputs = digest([settings, _data_digest(config, ("train", "val")), parents])
        claim, done = notes / f"settings-{inputs}", notes / f"done-{inputs}"
        others = set(notes.glob("settings-*")) - {claim}
        if others and folder.checkpoints():
            raise InputError(
                f"{folder.path} was trained with other settings, images or labels. Rename the "
                f"run, or delete that folder. To keep its weights all the same, delete {notes}."
            )
        for stale in [*others, *([] if folder.checkpoints() else notes.glob("done-*"))]:
            stale.unlink()
        write_file(claim, "\n".join([job.config.name, *job.all_options()]))
        if not done.exists():
            yield f"{job.title}: train"
            self._step(["train", str(job.config), "--resume"], job.all_options(), folder)
            write_file(done, "")

    def _test(
        self, job: Job, folder: WorkDir, name: str, extra: list[str]
    ) -> Generator[str, None, list[Path]]:
        options = job.all_options() + extra
        config = load_config(str(job.config), options)
        inputs = [config.to_dict(), _data_digest(config, ("test",)), _file_digest(folder.path)]
        done = folder.path / "grid" / f"done-{digest(inputs)}"

        def noted() -> list[Path]:
            names = done.read_text(encoding="utf-8").splitlines() if done.exists() else []
            return [folder.predictions / file for file in names]

        if not (noted() and all(path.exists() for path in noted())):
            yield f"{job.title}: test {name}"
            before = _versions(folder.predictions)
            self._step(["test", str(job.config), str(folder.path)], options, folder)
            written = sorted(file for file, _ in _versions(folder.predictions) - before)
            write_file(done, "\n".join(written))
        return noted()

    def _step(self, words: list[str], options: list[str], folder: WorkDir) -> None:
        words = [*words, "--work-dir", str(folder.path), "--cfg-options", *options]
        log = folder.path / "grid" / "output.log"
        failed = (
            _run_on_several(self._processes, words, log)
            if self._processes > 1
            else _run_here(words, log)
        )
        if failed:
            ending = os.linesep.join(log.read_text(errors="replace").splitlines()[-8:])
            raise InputError(f"That step failed; run again to go on. {log} ends:\n{ending}")


def _run_here(words: list[str], log: Path) -> bool:
    """Whether a step failed. A process of its own would take longer to start than many a step."""
    with (
        log.open("a", encoding="utf-8", errors="replace") as stream,
        redirect_stdout(stream),
        redirect_stderr(stream),
        runs_forgotten(),
    ):
        try:
            run_stock(words[0], words[1:])
        except InputError as error:
            print(error)
        except Exception:  # Whatever a config's own components raise.
            traceback.print_exc()
        else:
            return False
    return True


def _run_on_several(processes: int, words: list[str], log: Path) -> bool:
    command = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    command += [f"--nproc-per-node={processes}", "-m", "msdnn_mm", *words, "--launcher", "pytorch"]
    with log.open("ab") as stream:
        return bool(run_tied(command, stream))


def folds_of(job: Job) -> list[Job]:
    """The job itself, or one for each of its folds."""
    if not job.folds:
        return [job]
    config = load_config(str(job.config), job.all_options())
    folds = [part.source.folded for part in RunData.of_config(config, ["test"]).plan.all_parts()]
    counts = {each.count if each else 0 for each in folds}
    if len(counts) != 1 or not all(counts):
        raise InputError(
            f"{job.name} cannot be folded. It needs msdnn_mm's datasets with no ann_file, and "
            "only one source to leave each person out."
        )
    return [replace(job, fold=fold) for fold in range(counts.pop())]


def _data_digest(config: Config, loaders: Sequence[str]) -> list[str]:
    """Changes with the pictures, ages or other labels of some loaders."""
    return [
        digest([contents_digest(part.records), [record.labels for record in part.records]])
        for part in RunData.of_config(config, loaders).plan.all_parts()
    ]


def _file_digest(weights: str | Path) -> str:
    return hashlib.sha256(find_weights(weights).read_bytes()).hexdigest()


def _versions(folder: Path) -> set[tuple[str, tuple[int, int]]]:
    """Each predictions file, with what changes when it is written again."""
    return {(p.name, (p.stat().st_ino, p.stat().st_mtime_ns)) for p in folder.glob("[!.]*.json")}
