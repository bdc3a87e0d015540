"""The runner that the shipped configs name in ``runner_type``. Its loops are MMEngine's."""

import copy
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dist import barrier, is_distributed, is_main_process
from mmengine.model import MMDistributedDataParallel
from mmengine.registry import RUNNERS
from mmengine.runner import Runner
from torch import nn

from msdnn_mm import compat
from msdnn_mm.engine import checkpoints, hooks, recording  # noqa: F401  (registers the hooks)
from msdnn_mm.engine.data import build_datasets
from msdnn_mm.engine.finetuning import with_source_model
from msdnn_mm.engine.provenance import describe_run, log_and_keep_splits
from msdnn_mm.engine.tuning import choose_precision, unwrapped
from msdnn_mm.formats.description import Description
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import write_file
from msdnn_mm.weights.safe_loading import describe_file


@RUNNERS.register_module()
class AgeRunner(Runner):
    """Runs one config on a CPU, a GPU or many, and reads these further top-level settings:

    - ``data``: defaults for every dataset in the config, such as ``size`` or ``data_root``.
    - ``precision``: ``auto``, ``fp32``, ``bf16`` or ``fp16``, for training.
    - ``compile_mode``: a ``torch.compile`` mode for the backbone, or None.
    - ``finetune_from``: a checkpoint or exported model to take the model and its weights from.
    - ``name``: the run's name on a leaderboard.
    """

    description: Description | None = None
    _load_from: str | None
    _resume: bool

    @classmethod
    def from_cfg(cls, cfg: Config) -> "AgeRunner":
        return super().from_cfg(with_source_model(cfg) if cfg.get("finetune_from") else cfg)

    def setup_env(self, env_cfg: dict) -> None:
        compat.keep_freed_memory()
        if self.distributed and not is_distributed() and not torch.cuda.is_available():
            compat.start_cpu_process_group(self.launcher)
        super().setup_env(env_cfg)

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if self.distributed and model_wrapper_cfg is None and not torch.cuda.is_available():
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
            # The stock scripts turn both on, which fails without workers and warns without a GPU.
            if not dataloader.get("num_workers"):
                dataloader["persistent_workers"] = False
            if not torch.cuda.is_available():
                dataloader["pin_memory"] = False
        return Runner.build_dataloader(dataloader, seed, diff_rank_seed)

    def dump_config(self) -> None:
        """Put off until :meth:`train`, so that a test or a refused run replaces nothing."""

    def train(self) -> nn.Module:
        self._claim_work_dir()
        self._prepare_data(describe_file(self._load_from) if self._load_from else None)
        self._tune_step()
        return super().train()

    def build_test_loop(self, loop: Any) -> Any:
        # Here rather than in test(), because the stock script's --out builds the loop before it.
        if not isinstance(loop, dict):
            return loop
        if self._load_from:
            self.description = describe_file(self._load_from)
        # The model is tested on faces framed as it was trained, whatever this config says.
        framing = self.description and self.description.framing
        forced = {"size": framing.size, "template": framing.template} if framing else {}
        build_datasets({"test": self._test_dataloader}, self.cfg.get("data", {}), **forced)
        return super().build_test_loop(loop)

    def _init_model_weights(self) -> None:
        if self._load_from:  # Pretrained weights would be fetched only to be replaced.
            return
        head = unwrapped(self.model).head
        if len(self._train_ages) and hasattr(head, "start_from"):
            head.start_from(self._train_ages)
        super()._init_model_weights()

    def _claim_work_dir(self) -> None:
        folder = Path(self.work_dir)
        saved = sorted(folder.glob("epoch_*.pth"), key=lambda path: (len(path.name), path.name))
        if not self._resume and (saved or any(folder.glob("best_*.pth"))):
            raise InputError(
                f"{folder} holds the checkpoints of an earlier run. Pass --resume to go on with "
                "it, choose another --work-dir, or delete it."
            )
        if self._resume and not self._load_from:
            # By name rather than by the last_checkpoint file, which a moved folder outdates.
            self._load_from = str(saved[-1]) if saved else self.cfg.get("finetune_from")
            self._resume = bool(saved)
        elif self._resume and Path(str(self._load_from)).is_dir():
            raise InputError("--resume takes a checkpoint file. Give its folder as --work-dir.")
        barrier()
        target = folder / Path(self.cfg.filename or "config.py").name
        is_input = target.resolve() == Path(self.cfg.filename or "").resolve()
        if is_main_process() and not is_input and not (target.exists() and self._resume):
            write_file(target, self.cfg.pretty_text)

    @compat.paused_collector()
    def _prepare_data(self, source: Description | None) -> None:
        loaders = {
            "train": self._train_dataloader,
            "val": self._val_dataloader,
            # Checked now, on a copy, so that a bad test image is not found hours later.
            "test": copy.deepcopy(self._test_dataloader),
        }
        template = source and source.framing and source.framing.template
        datasets = build_datasets(loaders, self.cfg.get("data", {}), template)
        train = [record for dataset in datasets["train"] for record in dataset.records()]
        self._train_ages = torch.tensor([record.age for record in train])
        if not train:  # Someone else's dataset, about which there is nothing to record.
            return
        self.description = describe_run(self.cfg, self.seed, datasets, train)
        if self._resume and source:
            if source.training["fingerprint"] != self.description.training["fingerprint"]:
                raise InputError(
                    f"The training images have changed since {self._load_from}. Restore them, "
                    "set data.lists to the saved lists, or start again in another --work-dir."
                )
            self.description.training["seed"] = source.training["seed"]
        if is_main_process():
            log_and_keep_splits(datasets, train, Path(self.work_dir))

    def _tune_step(self) -> None:
        model, wrapper = unwrapped(self.model), self.optim_wrapper
        amp_flag = wrapper.get("type") == "AmpOptimWrapper"
        precision = choose_precision(self.cfg.get("precision", "auto"), amp_flag)
        if precision == "fp16":
            wrapper["type"] = "AmpOptimWrapper"
        else:
            if amp_flag:
                wrapper["type"] = "OptimWrapper"
                for setting in ("loss_scale", "dtype"):
                    wrapper.pop(setting, None)
            precision = precision if hasattr(model, "train_in_bf16") else "fp32"
            model.train_in_bf16 = precision == "bf16"
        if mode := self.cfg.get("compile_mode"):
            model.backbone.compile(mode=mode)
        self.logger.info(f"Training in {precision}; validation and tests run in fp32.")
