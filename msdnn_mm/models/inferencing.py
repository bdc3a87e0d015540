"""What MMPretrain's ``get_model`` and its inferencers need from a model."""

from dataclasses import asdict
from typing import Any

import torch
from mmengine.config import Config
from mmpretrain.structures import DataSample

from msdnn_mm.datasets.records import MAX_AGE
from msdnn_mm.datasets.transforms import AlignFace
from msdnn_mm.faces.framing import DEFAULT_MARGIN, Framing, standard_template


class ForInferencers:
    """Tells the test pipeline how the model's faces are framed, when ``get_model`` hands it over.

    ``get_model`` sets ``_dataset_meta`` from the checkpoint, and then ``_config``.
    """

    _dataset_meta: dict[str, Any]
    _given_config: Config | None = None

    @property
    def _config(self) -> Config | None:
        return self._given_config

    @_config.setter
    def _config(self, config: Config) -> None:
        data = config.get("data") or {}
        template = data.get("template") or standard_template(data.get("margin", DEFAULT_MARGIN))
        untrained = {"size": data.get("size", 224), "template": template}
        stored = getattr(self, "_dataset_meta", {}).get("framing")
        AlignFace.latest_framing = Framing(**(stored or untrained))
        dataset = (config.get("test_dataloader") or {}).get("dataset", {})
        for step in dataset.get("pipeline") or ():
            if step["type"] == "AlignFace":
                step.setdefault("framing", asdict(AlignFace.latest_framing))
        self._given_config = config

    def as_classes(self, samples: list[DataSample]) -> list[DataSample]:
        """For an inferencer, which knows only classes: each age shared between its two years."""
        for sample in samples if self._given_config is not None else ():
            distances = (torch.arange(MAX_AGE + 1) - min(sample.pred_age, MAX_AGE)).abs()
            sample.set_pred_score((1 - distances).relu()).set_pred_label(distances.argmin())
        return samples
