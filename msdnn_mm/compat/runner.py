"""MMEngine's runner, with the repairs and the access to its private state that ours needs."""

import copy
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dist import is_distributed
from mmengine.logging import MessageHub, MMLogger
from mmengine.model import MMDistributedDataParallel, is_model_wrapper
from mmengine.registry import DefaultScope
from mmengine.runner import Runner
from mmengine.visualization import Visualizer
from torch import nn

from msdnn_mm.compat.devices import on_cuda, select_device
from msdnn_mm.compat.distributed import start_cpu_process_group
from msdnn_mm.compat.memory import keep_freed_memory
from msdnn_mm.utils.parallel import usable_cores

_MOST_WORKERS = 4


def unwrapped(model: nn.Module) -> Any:
    """The model inside a distributed wrapper."""
    return model.module if is_model_wrapper(model) else model


@contextmanager
def runs_forgotten() -> Iterator[None]:
    """Leave nothing of the runs inside for the next one in this process to inherit.

    MMEngine keeps each run's log and history for good, and never turns deterministic kernels off.
    """
    kinds = (MMLogger, MessageHub, Visualizer, *Visualizer.__subclasses__(), DefaultScope)
    before = {kind: set(kind._instance_dict) for kind in kinds}
    cudnn = torch.backends.cudnn
    flags = cudnn.benchmark, cudnn.deterministic, torch.are_deterministic_algorithms_enabled()
    try:
        yield
    finally:
        cudnn.benchmark, cudnn.deterministic, _ = flags
        torch.use_deterministic_algorithms(flags[2])
        for kind, names in before.items():
            for name in set(kind._instance_dict) - names:
                for handler in getattr(kind._instance_dict.pop(name), "handlers", ()):
                    handler.close()


def _workers_for_a_gpu() -> int:
    return min(max(usable_cores() - 1, 1), _MOST_WORKERS)


class OpenRunner(Runner):
    """A runner whose loaders and starting weights can be settled after it is made.

    MMEngine fixes both at construction, before it is known whether the run trains or tests.
    """

    _load_from: str | None
    _resume: bool
    _numbers = itertools.count(1)

    def __init__(self, *args: Any, experiment_name: str | None = None, **kwargs: Any) -> None:
        # MMEngine names a run by its second, and two of one name share their log and history.
        name = f"{experiment_name or 'run'}{next(self._numbers)}"
        super().__init__(*args, experiment_name=name, **kwargs)

    @classmethod
    def from_cfg(cls, cfg: Config) -> Any:
        # MMEngine has yapf lay the config out for each log and checkpoint, which takes longer
        # than an epoch on saved features. It is readable without.
        cfg = copy.deepcopy(cfg)
        object.__setattr__(cfg, "_format_python_code", False)
        return super().from_cfg(cfg)

    @property
    def weights_source(self) -> str | None:
        """The file that the run loads or resumes from."""
        return self._load_from

    @property
    def resuming(self) -> bool:
        return self._resume

    def start_from(self, source: str | None, resume: bool) -> None:
        self._load_from, self._resume = source, resume

    def loader_config(self, name: str) -> Any:
        """The ``train``, ``val`` or ``test`` loader as it will be built."""
        return getattr(self, f"_{name}_dataloader")

    def use_loader(self, name: str, config: Any) -> None:
        setattr(self, f"_{name}_dataloader", config)

    def before_init_weights(self) -> None:
        """Called before the weights of a model that loads none are initialised."""

    def _init_model_weights(self) -> None:
        if not self._load_from:  # Pretrained weights would be fetched only to be replaced.
            self.before_init_weights()
            super()._init_model_weights()

    def setup_env(self, env_cfg: dict) -> None:
        select_device(self.cfg.get("device", "auto"))
        keep_freed_memory()
        if self.distributed and not is_distributed() and not on_cuda():
            start_cpu_process_group(self.launcher)
        super().setup_env(env_cfg)

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        """MMEngine gives DDP a GPU's number even on a CPU."""
        if self.distributed and model_wrapper_cfg is None and not on_cuda():
            unused = self.cfg.get("find_unused_parameters", False)
            return MMDistributedDataParallel(
                module=model, broadcast_buffers=False, find_unused_parameters=unused
            )
        return super().wrap_model(model_wrapper_cfg, model)

    @staticmethod
    def build_dataloader(
        dataloader: Any, seed: int | None = None, diff_rank_seed: bool = False
    ) -> Any:
        if isinstance(dataloader, dict):
            dataloader = copy.copy(dataloader)
            # Reading a batch takes as long as a GPU's step, so it is done in other processes.
            dataloader.setdefault("num_workers", _workers_for_a_gpu() if on_cuda() else 0)
            dataloader.setdefault("persistent_workers", True)
            dataloader.setdefault("pin_memory", True)
            # The first fails without workers, and the second warns without a GPU.
            if not dataloader["num_workers"]:
                dataloader["persistent_workers"] = False
            if not on_cuda():
                dataloader["pin_memory"] = False
        return Runner.build_dataloader(dataloader, seed, diff_rank_seed)
