"""Pooling each stage of a trained model over a config's faces."""

from collections.abc import Sequence

import numpy as np
import torch
from mmengine.config import Config
from mmengine.device import get_device

from msdnn_mm.compat.devices import select_device
from msdnn_mm.datasets.plan import Part
from msdnn_mm.engine.data import RunData
from msdnn_mm.engine.features import FeatureSaver
from msdnn_mm.engine.precision import runs_in_bf16
from msdnn_mm.evaluation.leaderboard.tables import Table
from msdnn_mm.evaluation.stages import Pooled, stage_table
from msdnn_mm.models.necks.multi_stage import as_tokens
from msdnn_mm.utils.errors import InputError
from msdnn_mm.weights.model_file import ModelFile
from msdnn_mm.weights.rebuild import load_model


def probe_stages(config: Config, file: ModelFile, most_images: int) -> Table:
    """What each stage adds, from up to ``most_images`` training faces and all validation faces."""
    select_device(config.get("device", "auto"))
    model, described = load_model(file, config)
    if described.framing is None:
        raise InputError(f"{file.path} was trained through a pipeline of its own.")
    forced = {"size": described.framing.size, "pipeline": [], "cache": True}
    data = RunData.of_config(config, ("train", "val"), **forced)
    if not all(data.plan.parts.values()):
        raise InputError(f"{config.filename} needs msdnn_mm's datasets, to train and to validate.")
    parts = data.cropped(described.framing.template, fixed=True).plan.parts
    files = [record.file for part in parts["train"] for record in part.records]
    chosen = set(np.random.default_rng(0).permutation(files)[:most_images].tolist())
    saver = FeatureSaver(model.to(get_device()), (), runs_in_bf16(config))
    held_out = _pooled(saver, parts["val"])
    if len(held_out.stages) < 2:
        raise InputError(f"{file.path} has one stage only, so there is nothing to compare.")
    taps = getattr(model.backbone, "out_indices", range(len(held_out.stages)))
    train = _pooled(saver, [part.only(chosen) for part in parts["train"]])
    return stage_table(train, held_out, list(map(str, taps)))


@torch.no_grad()
def _pooled(saver: FeatureSaver, parts: Sequence[Part]) -> Pooled:
    batches = [
        [as_tokens(stage).mean(dim=1).cpu().numpy() for stage in saver.model.backbone(inputs)]
        for part in parts
        for inputs in saver.inputs(part, part.records)
    ]
    people = [f"{p.name} {r.person or r.file}" for p in parts for r in p.records]
    return Pooled(
        [np.concatenate(stage).astype(float) for stage in zip(*batches, strict=True)],
        np.array([record.age for part in parts for record in part.records]),
        np.unique(people, return_inverse=True)[1],
    )
