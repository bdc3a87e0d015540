"""Keeping per-image results: calibration after validation, a predictions file after a test."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.device import get_device
from mmengine.dist import collect_results, is_main_process
from mmengine.hooks import Hook
from mmengine.registry import HOOKS

from msdnn_mm.compat.runner import unwrapped
from msdnn_mm.datasets.plan import Part
from msdnn_mm.engine.latency import measure_latency
from msdnn_mm.engine.provenance import log_overlap, provenance_of
from msdnn_mm.engine.saved_lists import refuse_changed_split
from msdnn_mm.evaluation.leaks import check_leak, contents_digest
from msdnn_mm.evaluation.overlap import Overlap
from msdnn_mm.formats.calibration import DEFAULT_LEVEL, Calibration
from msdnn_mm.formats.description import KEY
from msdnn_mm.formats.predictions import Run
from msdnn_mm.formats.work_dir import WorkDir
from msdnn_mm.utils.files import digest
from msdnn_mm.utils.text import file_name
from msdnn_mm.weights.rebuild import as_plain_data, weights_digest

_FIELDS = ("source", "img_path", "gt_age", "pred_age", "pred_spread")
_ABOUT_TRAINING = (
    "name",
    "config",
    "recipe",
    "seed",
    "epoch",
    "data",
    "fingerprint",
    "images",
    "age_range",
)
_LATENCIES: dict[str, dict[str, Any]] = {}


@HOOKS.register_module()
class RecordingHook(Hook):
    """Describes checkpoints, calibrates on each validation, and saves every test's predictions."""

    _calibration: Calibration | None = None

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        self._calibration = None  # It was for the old weights.

    def before_save_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        if described := runner.description:
            provenance = replace(described.provenance, epoch=checkpoint["meta"]["epoch"])
            described = replace(described, calibration=self._calibration, provenance=provenance)
            checkpoint["meta"][KEY] = described.to_json()

    def before_val_epoch(self, runner: Any) -> None:
        self._rows: list[tuple] = []

    def after_val_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self._rows += [tuple(map(sample.get, _FIELDS)) for sample in outputs]
        self._batch = data_batch

    before_test_epoch, after_test_iter = before_val_epoch, after_val_iter

    def after_val_epoch(self, runner: Any, metrics: dict | None = None) -> None:
        rows = collect_results(self._rows, len(runner.val_dataloader.dataset))
        if is_main_process() and runner.description:
            # A wrapper may serve an image twice, which is no second piece of evidence.
            numbers = np.array([row[2:] for row in dict.fromkeys(rows)])
            if np.isfinite(numbers).all():
                self._calibration = Calibration.fit(*numbers.T)

    def after_train(self, runner: Any) -> None:
        if self._calibration and self._calibration.shortfall:
            runner.logger.warning(self._calibration.shortfall)

    def before_test(self, runner: Any) -> None:
        self._overlaps: dict[Part, Overlap] = {}
        if not (runner.tested_file and runner.test_parts):
            runner.logger.warning("leak not checked: that needs a checkpoint and an age dataset.")
        else:
            file = runner.tested_file
            history = provenance_of(file, runner.test_parts)
            for part in runner.test_parts:
                refuse_changed_split(part, history, file.work_dir)
                self._overlaps[part] = check_leak(part, history.lineage, history.gaps)

    def after_test_epoch(self, runner: Any, metrics: dict | None = None) -> None:
        rows = collect_results(self._rows, len(runner.test_dataloader.dataset))
        if not (is_main_process() and self._overlaps):
            return
        estimates = {(source, file): rest for source, file, _, *rest in rows}
        described, about = runner.tested_file.description, self._about_model(runner)
        calibration = described and described.calibration
        for part, overlap in self._overlaps.items():
            log_overlap(part, overlap)
            # A loader may stop early, as with num_batch_per_epoch.
            records = [r for r in part.records if (part.name, r.file) in estimates]
            if not records:
                continue
            predictions, spreads = np.array([estimates[part.name, r.file] for r in records]).T
            intervals = calibration.intervals(predictions, spreads) if calibration else None
            about_part: dict[str, Any] = {
                "test_set": f"{part.name} {part.selection.split}",
                "absent": part.listing.absent,
                "no_face": len(part.faceless),
                "several_faces": len(part.crowded),
                "leak": asdict(overlap),
            }
            if (folds := part.source.folded) and part.selection.split == "test":
                pool = digest([contents_digest(folds.records), part.source.split_seed])
                about_part["fold"] = {"number": part.source.fold, "of": folds.count, "pool": pool}
            _save(Run.of(records, predictions, intervals, about | about_part), runner)

    def _about_model(self, runner: Any) -> dict[str, Any]:
        model, file = unwrapped(runner.model), runner.tested_file
        variant = []
        flips = getattr(model, "flip_average", False)
        if flips != bool(file.description and file.description.model.get("flip_average")):
            variant.append("flips" if flips else "no flips")
        if runner.test_loop.fp16:
            variant.append("amp")
        # A grid tests many seeds and folds of one model, and timing a large one takes seconds.
        part = runner.test_parts[0]
        shape = digest([as_plain_data(runner.cfg.model), part.selection.size, get_device()])
        if shape not in _LATENCIES:
            _LATENCIES[shape] = measure_latency(model, self._one_face(part))
        training = file.provenance.shareable().to_data()
        return {
            "name": Path(runner.cfg.filename or "model").stem,
            **{key: training[key] for key in _ABOUT_TRAINING if training[key] not in (None, "")},
            "test_config": Path(runner.cfg.filename or "").name,
            "checkpoint": file.path.name,
            "weights": weights_digest(model),
            "variant": ", ".join(variant),
            "level": DEFAULT_LEVEL,
            "validation": file.work_dir.validation_curve() if file.checkpoint else [],
            "parameters": sum(weight.numel() for weight in model.parameters())
            + getattr(model.backbone, "frozen_parameters", 0),
            **_LATENCIES[shape],
        }

    def _one_face(self, part: Part) -> dict[str, Any]:
        if part.views and part.crops:  # The batch held saved features, which a new face has not.
            return {"faces": torch.from_numpy(part.crops.cache.read(0))[None]}
        return {key: self._batch[key][:1] for key in self._batch.keys() - {"data_samples"}}


def _save(run: Run, runner: Any) -> None:
    # The name says what was tested on what, so no other result is ever replaced.
    settings = [run.about["weights"], run.about["variant"], run.fingerprint]
    name = f"{file_name(run.about['test_set'])}_{digest(settings)[:8]}.json"
    path = WorkDir(Path(runner.work_dir)).predictions / name
    run.save(path)
    runner.logger.info(f"The predictions are saved in {path}")
