"""Schedules that fit themselves to the size of the data and the length of the run."""

from typing import Any

from mmengine.optim import _ParamScheduler
from mmengine.registry import LOOPS, PARAM_SCHEDULERS
from mmengine.runner import EpochBasedTrainLoop


@LOOPS.register_module()
class ScaledEpochLoop(EpochBasedTrainLoop):
    """Gives a small set more epochs and a large set fewer, by the square root of its size.

    Args:
        epochs_at_10k: The epochs for 10,000 images. A tenth of that gets about three times as many.
        max_epochs: A fixed number of epochs instead.
        validations: About how many times to validate, if ``val_interval`` is not given.
    """

    def __init__(
        self,
        runner: Any,
        dataloader: Any,
        epochs_at_10k: float = 15,
        max_epochs: int | None = None,
        validations: int = 10,
        **kwargs: Any,
    ) -> None:
        if isinstance(dataloader, dict):
            dataloader = runner.build_dataloader(dataloader, seed=runner.seed)
        scale = (10_000 / max(len(dataloader.dataset), 500)) ** 0.5
        epochs = max_epochs or max(round(epochs_at_10k * scale), 1)
        kwargs.setdefault("val_interval", max(epochs // validations, 1))
        super().__init__(runner, dataloader, epochs, **kwargs)


@PARAM_SCHEDULERS.register_module()
class WarmupDecayLR(_ParamScheduler):
    """Rises to the optimiser's rate, then falls in a line to zero at the run's last step.

    Args:
        warmup: The share of the run spent rising.
    """

    def __init__(
        self, optimizer: Any, warmup: float = 0.1, epoch_length: int | None = None, **kwargs: Any
    ) -> None:
        if kwargs.get("by_epoch", True):
            raise ValueError("WarmupDecayLR steps by iteration. Give it by_epoch=False.")
        self.warmup = warmup
        super().__init__(optimizer, "lr", **kwargs)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        # A run resumed with more epochs would otherwise spend them at a rate of zero.
        super().load_state_dict(state_dict | {"end": self.end})

    def _get_value(self) -> list[float]:
        progress = (self.last_step + 0.5) / (self.end - self.begin)
        factor = min(progress / max(self.warmup, 1e-9), (1 - progress) / (1 - self.warmup))
        return [rate * factor for rate in self.base_values]
