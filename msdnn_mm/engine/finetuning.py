"""Taking a config's model from the file that it fine-tunes."""

import copy
from pathlib import Path
from typing import Any

from mmengine.config import Config

from msdnn_mm.engine.data import RunData
from msdnn_mm.formats.work_dir import WorkDir
from msdnn_mm.utils.errors import InputError

_OF_THE_PRIOR = ("prior", "weight_of_minors")


def with_source_model(config: Config) -> Config:
    """A copy with the model and crop size of ``finetune_from``, and its own augmentation."""
    if not config.get("finetune_from"):
        return config
    # These import torch, which `msdnn prepare` can otherwise do without.
    from msdnn_mm.engine.resuming import checkpoint_to_resume
    from msdnn_mm.weights.mm_loaders import open_source
    from msdnn_mm.weights.rebuild import only_known_layers

    config, source = copy.deepcopy(config), config.finetune_from
    if not config.get("load_from") and not config.get("resume"):
        config.load_from = source
    weights, resumed = config.get("load_from") or source, None
    if not config.get("load_from") and config.get("work_dir"):
        # The source may have changed since the run began, as the shipped model does in an upgrade.
        resumed = checkpoint_to_resume(WorkDir(Path(config.work_dir)), resume=True, named=None)
    start = resumed or open_source(weights)
    described = start.description
    if described is None or described.framing is None:
        raise InputError(f"{start.path} does not describe its model. Use load_from instead.")
    model = only_known_layers(described.model, source)
    if "head" in model:
        is_new_run = weights == source and not resumed
        model["head"] = _tuned_head(model["head"], config.model.get("head", {}), is_new_run)
    augments = config.model.get("data_preprocessor", {}).get("augments", [])
    model["data_preprocessor"] = model.get("data_preprocessor", {}) | {"augments": augments}
    if config.model.get("type") == "FlipAverageTTA":
        model["flip_average"] = True
    config.model = model
    config.data = {"size": described.framing.size, **config.get("data", {})}
    return config


def _tuned_head(stored: dict[str, Any], asked: dict[str, Any], is_new_run: bool) -> dict[str, Any]:
    """The stored head, except that the two distribution heads can take each other's place."""
    if stored.get("type") not in ("AgePriorHead", "AgeDistributionHead"):
        return stored
    if asked.get("type") == "AgePriorHead":
        return stored | asked
    if not is_new_run:
        return stored
    # A prior was for the source's own sets. A plain head learns that of the new photos.
    plain = {key: value for key, value in stored.items() if key not in _OF_THE_PRIOR}
    return plain | {"type": "AgeDistributionHead"}


def training_data(config: Config) -> RunData:
    """A config's crops as a fresh run of it would make them."""
    config = with_source_model(config)
    template = None
    if config.get("load_from"):
        from msdnn_mm.weights.mm_loaders import open_source

        template = open_source(config.load_from).template
    return RunData.of_config(config).cropped(template)
