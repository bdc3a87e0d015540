"""Keeping per-image results: calibration after validation, a predictions file after a test."""

import hashlib
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dist import collect_results, is_main_process
from mmengine.hooks import Hook
from mmengine.registry import HOOKS

from msdnn_mm.datasets.base import AgeDataset
from msdnn_mm.engine.provenance import leak_into_test
from msdnn_mm.engine.tuning import unwrapped
from msdnn_mm.evaluation.predictions import Run
from msdnn_mm.formats.calibration import DEFAULT_LEVEL, Calibration
from msdnn_mm.formats.description import KEY
from msdnn_mm.locations import find_weights
from msdnn_mm.utils.files import digest
from msdnn_mm.utils.hardware import processor_name

_FIELDS = ("gt_age", "pred_age", "pred_spread")
_LATENCY_RUNS = 7


@HOOKS.register_module()
class RecordingHook(Hook):
    """Describes checkpoints, calibrates on each validation, and saves every test's predictions."""

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        if runner.description and runner.description.calibration:  # It was for the old weights.
            runner.description = replace(runner.description, calibration=None)

    def before_save_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        if described := runner.description:
            training = described.training | {"epoch": checkpoint["meta"]["epoch"]}
            checkpoint["meta"][KEY] = replace(described, training=training).to_json()

    def before_val_epoch(self, runner: Any) -> None:
        self._rows: list[list[float]] = []

    def after_val_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self._rows += [[sample.get(name) for name in _FIELDS] for sample in outputs]
        self._batch = data_batch

    before_test_epoch, after_test_iter = before_val_epoch, after_val_iter

    def after_val_epoch(self, runner: Any, metrics: dict | None = None) -> None:
        rows = collect_results(self._rows, len(runner.val_dataloader.dataset))
        if is_main_process() and runner.description and np.isfinite(rows).all():
            calibration = Calibration.fit(*np.array(rows).T)
            runner.description = replace(runner.description, calibration=calibration)

    def before_test(self, runner: Any) -> None:
        dataset = runner.test_dataloader.dataset
        self._dataset = (
            dataset if isinstance(dataset, AgeDataset) and runner.cfg.get("load_from") else None
        )
        if self._dataset:
            self._records = dataset.records()
            training = runner.description.training if runner.description else {}
            weights = str(runner.cfg.load_from)
            self._checkpoint = Path(weights) if "://" in weights else find_weights(weights)
            self._leak = leak_into_test(dataset, self._records, training, self._checkpoint)

    def after_test_epoch(self, runner: Any, metrics: dict | None = None) -> None:
        rows = collect_results(self._rows, len(runner.test_dataloader.dataset))
        if not (is_main_process() and self._dataset):
            return
        _, predictions, spreads = np.array(rows).T
        calibration = runner.description and runner.description.calibration
        intervals = calibration.intervals(predictions, spreads) if calibration else None
        run = Run.of(self._records, predictions, intervals, self._about(runner, self._dataset))
        # The name says what was tested on what, so no other result is ever replaced.
        settings = [run.about["weights"], run.about["variant"], run.fingerprint]
        name = f"{run.about['test_set']} {digest(settings)[:8]}.json".replace(" ", "_")
        path = Path(runner.work_dir, "predictions", name)
        run.save(path)
        runner.logger.info(f"The predictions are saved in {path}")

    def _about(self, runner: Any, dataset: AgeDataset) -> dict[str, Any]:
        model = unwrapped(runner.model)
        weights = hashlib.sha256()
        for tensor in model.state_dict().values():
            weights.update(tensor.cpu().contiguous().numpy().tobytes())
        trained_flip = bool(runner.description and runner.description.model.get("flip_average"))
        flip = getattr(model, "flip_average", False)
        variant = ["flips" if flip else "no flips"] * (flip != trained_flip)
        variant += ["amp"] * runner.test_loop.fp16
        return {
            "name": Path(runner.cfg.filename or "model").stem,
            **(runner.description.shareable_training() if runner.description else {}),
            "test_config": Path(runner.cfg.filename or "").name,
            "checkpoint": self._checkpoint.name,
            "weights": weights.hexdigest()[:16],
            "variant": ", ".join(variant),
            "test_set": f"{dataset.name} {dataset.split}",
            "absent": dataset.absent,
            "no_face": len(dataset.faceless),
            "leak": self._leak,
            "level": DEFAULT_LEVEL,
            "parameters": sum(weight.numel() for weight in model.parameters()),
            **self._latency(model),
        }

    @torch.no_grad()
    def _latency(self, model: Any) -> dict[str, Any]:
        """The quickest of a few single faces, which other work on the machine disturbs least."""
        key = "faces" if "faces" in self._batch else "inputs"
        times = []
        for _ in range(_LATENCY_RUNS):
            start = time.perf_counter()
            model.test_step({key: self._batch[key][:1]})
            times.append(time.perf_counter() - start)
        on_gpu = next(model.parameters()).is_cuda
        threads = f"{processor_name()}, {torch.get_num_threads()} threads"
        device = torch.cuda.get_device_name() if on_gpu else threads
        return {"latency_ms": round(1000 * min(times), 2), "hardware": f"PyTorch, {device}"}
