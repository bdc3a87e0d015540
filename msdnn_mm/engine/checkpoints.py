"""Saving checkpoints so that a resumed run is the same run."""

import math
from pathlib import Path
from typing import Any

from mmengine.dist import is_main_process
from mmengine.fileio import LocalBackend, register_backend
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import EpochBasedTrainLoop

from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import write_file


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
        best = runner.message_hub.get_info("best_score", self._sign * math.inf)
        if self._sign * score < self._sign * best:
            runner.message_hub.update_info("best_score", score)
            name = f"best_{self.save_best.replace('/', '_')}_epoch_{runner.epoch}.pth"
            self._save(runner, name, resumable=False)
            self._prune(runner, "best_*.pth", keep=[name])
            runner.logger.info(f"The best checkpoint, with {self.save_best} {score:.4f}, is {name}")
        self._finish_epoch(runner)

    def before_train_epoch(self, runner: Any) -> None:
        self._finish_epoch(runner)  # For an epoch that had no validation.

    def after_train(self, runner: Any) -> None:
        self._finish_epoch(runner, last=True)

    def _finish_epoch(self, runner: Any, last: bool = False) -> None:
        due = last or runner.epoch == runner.max_epochs or runner.epoch % self.interval == 0
        if self._unsaved_epoch and due and is_main_process():
            name = f"epoch_{runner.epoch}.pth"
            self._save(runner, name, resumable=True)
            write_file(Path(runner.work_dir, "last_checkpoint"), str(Path(runner.work_dir, name)))
            if self.max_keep_ckpts > 0:
                epochs = {*range(self.interval, runner.epoch, self.interval), runner.epoch}
                recent = sorted(epochs)[-self.max_keep_ckpts :]
                self._prune(runner, "epoch_*.pth", keep=[f"epoch_{n}.pth" for n in recent])
        self._unsaved_epoch = False

    def _save(self, runner: Any, name: str, resumable: bool) -> None:
        runner.save_checkpoint(
            runner.work_dir,
            name,
            save_optimizer=resumable,
            save_param_scheduler=resumable and runner.param_schedulers is not None,
            meta={"epoch": runner.epoch, "iter": runner.iter},
            backend_args={"backend": "atomic"},
        )

    def _prune(self, runner: Any, pattern: str, keep: list[str]) -> None:
        folder = Path(runner.work_dir)
        for path in [*folder.glob(pattern), *folder.glob(f".{pattern}.*.partial")]:
            if path.name not in keep and is_main_process():
                path.unlink()
