"""The ``saved_views`` setting: running a frozen backbone once, into the cache."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import torch
from mmengine.runner.checkpoint import load_state_dict

from msdnn_mm.compat.devices import on_cuda
from msdnn_mm.compat.runner import unwrapped
from msdnn_mm.datasets.cache import ImageCache, Row
from msdnn_mm.datasets.crops import Crops, SavedView
from msdnn_mm.datasets.plan import DataPlan, Part
from msdnn_mm.datasets.records import Record
from msdnn_mm.engine.data import RunData
from msdnn_mm.engine.distillation import DistillationHook
from msdnn_mm.engine.precision import runs_in_bf16
from msdnn_mm.engine.visualization import AgeVisualizationHook
from msdnn_mm.models import AgeDataPreprocessor, AgeRegressor, FrozenStages
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.parallel import in_groups
from msdnn_mm.weights.model_file import ModelFile

_IMAGES_AT_ONCE_ON_A_CPU, _ON_A_GPU = 8, 128


def with_saved_features(
    data: RunData, names: Sequence[str], runner: Any, weights: ModelFile | None
) -> RunData:
    """The data with features in place of crops for the named loaders, if the run can use them.

    Args:
        data: The run's cropped data.
        names: Which of its loaders.
        runner: The run.
        weights: The file that its model is about to load.
    """
    model, views = unwrapped(runner.model), runner.cfg.get("saved_views", 1)
    needs_faces = any(isinstance(h, AgeVisualizationHook) and h.enable for h in runner.hooks)
    needs_faces |= any(isinstance(hook, DistillationHook) for hook in runner.hooks)
    if needs_faces or not FeatureSaver.suits(model):
        return data
    # A second opinion is left out of training, and otherwise needs the faces.
    names = [name for name in names if name == "train" or model.second_opinion is None]
    if not (views and names):
        return data
    if weights:  # For its normalisation, and to refuse weights that do not fit before any work.
        load_state_dict(model, weights.as_checkpoint()["state_dict"], strict=True)
    augments = (runner.cfg.model.get("data_preprocessor") or {}).get("augments", ())
    saver, parts = FeatureSaver(model, augments, runs_in_bf16(runner.cfg)), dict(data.plan.parts)
    for name in filter(data.serves_plain_crops, names):
        shares = _shares(views if name == "train" and augments else 1)
        parts[name] = [
            replace(part, views=[saver.view(part, *each) for each in enumerate(shares)])
            for part in parts[name]
        ]
    return replace(data, plan=DataPlan(parts))


def _shares(views: float) -> list[float]:
    """The share of the faces that gets each view: for 2.25, all, all and a quarter."""
    if not views >= 1:
        raise InputError(f"saved_views is 1 or more, or 0 to save none, not {views}.")
    return [min(views - number, 1) for number in range(math.ceil(views))]


@dataclass(frozen=True)
class FeatureSaver:
    """Feeds a model from the cache, saving its features if its backbone is ``FrozenStages``.

    Attributes:
        model: That model.
        augments: The config of its augmentation.
        in_bf16: Whether the backbone runs in bf16.
    """

    model: Any
    augments: Sequence[Any]
    in_bf16: bool

    @staticmethod
    def suits(model: Any) -> bool:
        """Whether a model's head needs no more of a face than its frozen backbone's features."""
        is_frozen = isinstance(model, AgeRegressor) and isinstance(model.backbone, FrozenStages)
        is_ours = isinstance(model.data_preprocessor, AgeDataPreprocessor)
        return is_frozen and is_ours and not model.flip_average

    def view(self, part: Part, number: int = 0, share: float = 1) -> SavedView:
        """View 0 is of the crops as they are. Each other is one draw of the augmentation."""
        assert part.crops
        backbone, preprocessor = self.model.backbone, self.model.data_preprocessor
        settings = [
            part.set_name,  # So that no set waits for another.
            [backbone.foundation.file.sha256, backbone.img_size, self.in_bf16],
            [preprocessor.gain.tolist(), preprocessor.offset.tolist()],
            [number, list(self.augments)] if number else None,
        ]
        cache = ImageCache("features", settings, backbone.saved_shape, "float16", 0)
        chosen = np.array([record.is_in_share(share) for record in part.records])
        records, rows = list(compress(part.records, chosen)), np.full(len(chosen), -1)
        keys = list(compress(part.crops.digests, chosen))
        compute = partial(self._features, part, number)
        rows[chosen] = cache.fill_together(records, compute, keys).rows
        return SavedView(cache, rows)

    def inputs(self, part: Part, records: Sequence[Record]) -> Iterator[torch.Tensor]:
        """What any backbone takes for some of a part's faces, in batches: features, if it can."""
        key, saved = (
            ("features", self.view(part)) if self.suits(self.model) else ("faces", part.crops)
        )
        for batch in _batches(saved, part, records):
            yield self.model.data_preprocessor({key: batch})["inputs"]

    def outputs(self, part: Part, records: Sequence[Record]) -> Iterator[torch.Tensor]:
        """The model's outputs for those batches."""
        model, crops = self.model, _batches(part.crops, part, records)
        for inputs in self.inputs(part, records):
            outputs = model.head(model.extract_feat(inputs))
            if getattr(model, "second_opinion", None):
                faces = next(crops).permute(0, 3, 1, 2).to(outputs)
                outputs = model.with_second_opinion(outputs, faces)
            yield outputs

    def _features(self, part: Part, number: int, records: list[Record]) -> Iterator[Row]:
        for index, crops in enumerate(_batches(part.crops, part, records)):
            # The run's own random numbers must not depend on what the cache already held.
            gpus = [torch.cuda.current_device()] if on_cuda() else []
            with torch.no_grad(), torch.random.fork_rng(gpus):
                torch.manual_seed(number * 1_000_003 + index)
                images = self.model.data_preprocessor({"faces": crops}, bool(number))["inputs"]
                images = images.bfloat16() if self.in_bf16 else images
                blocks = self.model.backbone.every_block(images)
            yield from ((row, b"") for row in blocks.cpu().numpy())


def _batches(
    saved: Crops | SavedView | None, part: Part, records: Sequence[Record]
) -> Iterator[torch.Tensor]:
    """The cached rows of some of a part's records."""
    assert saved
    rows = dict(zip((r.content for r in part.records), saved.rows.tolist(), strict=True))
    at_once = _ON_A_GPU if on_cuda() else _IMAGES_AT_ONCE_ON_A_CPU
    for some in in_groups(records, at_once):
        yield torch.from_numpy(np.stack([saved.cache.read(rows[r.content]) for r in some]))
