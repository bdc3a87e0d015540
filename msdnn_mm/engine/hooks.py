"""The small hooks of the default runtime."""

import math
from collections import defaultdict
from typing import Any

import torch
from mmengine.hooks import Hook, LoggerHook, RuntimeInfoHook
from mmengine.registry import HOOKS
from mmengine.runner import set_random_seed

from msdnn_mm.utils.errors import InputError


@HOOKS.register_module()
class LossWindowHook(RuntimeInfoHook):
    """Reads losses off the device only when they are logged, and stops the run on a NaN.

    ``RuntimeInfoHook`` reads them at every step, which makes the host wait for the GPU.
    """

    def before_train(self, runner: Any) -> None:
        super().before_train(runner)
        loggers = (hook.interval for hook in runner.hooks if isinstance(hook, LoggerHook))
        self._interval = next(loggers, 100)
        self._pending: dict[str, list[torch.Tensor]] = defaultdict(list)

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: dict | None = None
    ) -> None:
        for name, value in (outputs or {}).items():
            self._pending[name].append(value.detach())
        if self.every_n_inner_iters(batch_idx, self._interval) or self.end_of_epoch(
            runner.train_dataloader, batch_idx
        ):
            for name, values in self._pending.items():
                mean = torch.stack(values).mean().item()
                if not math.isfinite(mean):
                    raise InputError(
                        f"The {name} is {mean} by step {runner.iter + 1}, so training stops. The "
                        f"checkpoints in {runner.work_dir} are intact. Lower "
                        "optim_wrapper.optimizer.lr, or set precision=fp32."
                    )
                runner.message_hub.update_scalar(f"train/{name}", mean)
            self._pending.clear()


@HOOKS.register_module()
class EpochSeedHook(Hook):
    """Seeds each epoch and rank, so that a resumed run draws what an unbroken one would."""

    def before_train_epoch(self, runner: Any) -> None:
        set_random_seed((runner.seed * 1_000_003 + runner.epoch * 4099 + runner.rank) % 2**31)
