"""Taking a config's model from the file that it fine-tunes."""

import copy

from mmengine.config import Config

from msdnn_mm.utils.errors import InputError
from msdnn_mm.weights.rebuild import vetted
from msdnn_mm.weights.safe_loading import describe_file


def with_source_model(config: Config) -> Config:
    """A copy with the model and crop size of ``finetune_from``, and its own augmentation."""
    config, source = copy.deepcopy(config), config.finetune_from
    if not config.get("load_from") and not config.get("resume"):
        config.load_from = source
    described = describe_file(config.get("load_from") or source)
    if described is None or described.framing is None:
        raise InputError(f"{source} does not describe its model. Use load_from instead.")
    model = vetted(described.model, source)
    augments = config.model.get("data_preprocessor", {}).get("augments", [])
    model["data_preprocessor"] = model.get("data_preprocessor", {}) | {"augments": augments}
    if config.model.get("type") == "FlipAverageTTA":
        model["flip_average"] = True
    config.model = model
    config.data = {"size": described.framing.size, **config.get("data", {})}
    return config
