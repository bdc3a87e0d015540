"""Saving checkpoints so that a resumed run is the same run."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

from mmengine.dist import is_main_process, master_only
from mmengine.fileio import LocalBackend, register_backend
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import EpochBasedTrainLoop

from msdnn_mm.formats.description import Description
from msdnn_mm.formats.work_dir import WorkDir
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import write_file
from msdnn_mm.weights.model_file import ModelFile
from msdnn_mm.weights.safe_loading import DamagedCheckpointError


@register_backend("atomic")
class AtomicBackend(LocalBackend):
    """Local files that appear only when they are whole."""

    def put(self, obj: bytes, filepath: str | Path) -> None:
        write_file(Path(filepath), obj)


@HOOKS.register_module()
class AgeCheckpointHook(Hook):
    """Saves after validation, and removes a checkpoint only once its successor is on disk.

    MMEngine's hook saves before validation, which leaves a resumed plateau scheduler a step
    behind, and it deletes the old best before it writes the new.

    Args:
        interval: Epochs between checkpoints to resume from. The last epoch always has one.
        max_keep_ckpts: How many of those to keep; -1 keeps all.
        save_best: The metric that picks the best checkpoint, or None.
        rule: Whether ``less`` or ``greater`` is better.
    """

    priority = "VERY_LOW"

    def __init__(
        self,
        interval: int = 1,
        max_keep_ckpts: int = 1,
        save_best: str | None = "age/mae",
        rule: str = "less",
    ) -> None:
        self.interval, self.max_keep_ckpts, self.save_best = interval, max_keep_ckpts, save_best
        self._sign = {"less": 1, "greater": -1}[rule]
        self._unsaved_epoch = False

    def before_train(self, runner: Any) -> None:
        if not isinstance(runner.train_loop, EpochBasedTrainLoop):
            raise InputError(
                "AgeCheckpointHook saves by epoch. To train by iteration, make "
                "default_hooks.checkpoint a CheckpointHook with by_epoch=False."
            )
        self._folder = WorkDir(Path(runner.work_dir))
        self._best_score = self._sign * math.inf
        # A best checkpoint whose score cannot be compared is put aside when it is succeeded.
        self._doubtful = self._folder.best_files()
        with suppress(IndexError, KeyError, DamagedCheckpointError):
            best = ModelFile.open(self._doubtful[0])
            now = getattr(runner, "description", None)
            if runner.epoch and _validation(best.description) == _validation(now):
                self._best_score = best.as_checkpoint()["message_hub"]["runtime_info"]["best_score"]
                self._doubtful = []

    def after_train_epoch(self, runner: Any) -> None:
        self._unsaved_epoch = True

    def after_val_epoch(self, runner: Any, metrics: dict[str, float] | None = None) -> None:
        if not (self._unsaved_epoch and self.save_best and metrics):
            return
        score = metrics[self.save_best]
        if not math.isfinite(score):
            raise InputError(
                f"{self.save_best} is {score}: the model has diverged. Lower the rate."
            )
        if self._sign * score < self._sign * self._best_score:
            self._best_score = score
            runner.message_hub.update_info("best_score", score)
            path = self._folder.best_file(self.save_best, runner.epoch)
            self._save_best(runner, path)
            runner.logger.info(f"The best checkpoint, with {self.save_best} {score:.4f}, is {path}")
        self._finish_epoch(runner)

    def before_train_epoch(self, runner: Any) -> None:
        self._finish_epoch(runner)  # For an epoch that had no validation.

    def after_train(self, runner: Any) -> None:
        self._finish_epoch(runner, last=True)

    def _finish_epoch(self, runner: Any, last: bool = False) -> None:
        due = last or runner.epoch == runner.max_epochs or runner.epoch % self.interval == 0
        if self._unsaved_epoch and due and is_main_process():
            path = self._folder.epoch_file(runner.epoch)
            self._save(runner, path, resumable=True)
            write_file(self._folder.path / "last_checkpoint", str(path))
            if self.max_keep_ckpts > 0:
                epochs = {*range(self.interval, runner.epoch, self.interval), runner.epoch}
                kept = set(map(self._folder.epoch_file, sorted(epochs)[-self.max_keep_ckpts :]))
                for stale in set(self._folder.epoch_files()) - kept:
                    stale.unlink()
        self._unsaved_epoch = False

    @master_only
    def _save_best(self, runner: Any, path: Path) -> None:
        self._save(runner, path, resumable=False)
        for stale in set(self._folder.best_files()) - {path}:
            if stale in self._doubtful:
                kept = stale.replace(stale.with_name(f"earlier_{stale.name}"))
                runner.logger.warning(f"The score of {kept} cannot be compared. It is kept aside.")
            else:
                stale.unlink()

    def _save(self, runner: Any, path: Path, resumable: bool) -> None:
        runner.save_checkpoint(
            runner.work_dir,
            path.name,
            save_optimizer=resumable,
            save_param_scheduler=resumable and runner.param_schedulers is not None,
            meta={"epoch": runner.epoch, "iter": runner.iter},
            backend_args={"backend": "atomic"},
        )


def _validation(description: Description | None) -> list[str]:
    """Which images a checkpoint was scored on. Version 1 did not record that."""
    sets = description.provenance.in_role("val") if description else []
    return sorted(seen.contents or "unknown" for seen in sets)
