"""A model's config as plain data, and the model built again from that data alone."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from mmengine.config import Config
from mmengine.registry import MODELS as ROOT_MODELS
from mmengine.registry import DefaultScope
from mmengine.runner.checkpoint import load_state_dict
from torch import nn

from msdnn_mm.faces.framing import Framing
from msdnn_mm.formats.description import Description
from msdnn_mm.models import AgeRegressor  # That import also registers the layers.
from msdnn_mm.utils.errors import InputError
from msdnn_mm.weights.model_file import ModelFile

# isort: split
# Only now, since msdnn_mm.models imports MMPretrain with the mends that it needs.
from mmpretrain.models import ImageClassifier
from mmpretrain.registry import MODELS

# Settings that fetch or read other files. The weights are in the checkpoint.
_OUTSIDE = ("init_cfg", "_scope_", "checkpoint_path", "pretrained_cfg", "pretrained_cfg_overlay")
_MM_PARTS = ("backbones", "necks", "losses", "utils", "classifiers.image")


def as_plain_data(config: Any) -> Any:
    """A config as JSON data, with classes by name and nothing that loads weights."""
    return json.loads(
        json.dumps(config, default=lambda v: v.__name__ if hasattr(v, "__name__") else repr(v)),
        object_hook=_without_outside_files,
    )


def model_settings(config: Any, model: nn.Module) -> dict[str, Any]:
    """A model's config as it is stored, with the stages that were worked out for it written in."""
    settings = as_plain_data(config)
    if taps := getattr(model, "taps", None):
        settings["backbone"]["out_indices"] = taps
    elif isinstance(model, AgeRegressor):
        settings["backbone"].pop("out_indices", None)
    return settings


def only_known_layers(config: Any, source: object) -> Any:
    """A stored config, if it names only registered layers.

    A registry imports and calls any dotted name that it does not know, such as ``os.system``.
    """
    if isinstance(config, list):
        return [only_known_layers(item, source) for item in config]
    if not isinstance(config, Mapping):
        return config
    if "type" in config and not _is_layer(config["type"]):
        raise InputError(
            f"{source} needs the component {config['type']!r}, which is not registered. "
            "If it is your own, import its module first (--custom-imports on the command line)."
        )
    return _without_outside_files(
        {key: only_known_layers(value, source) for key, value in config.items()}
    )


def load_model(
    file: ModelFile, config: Config | None = None
) -> tuple[ImageClassifier, Description]:
    """A trained model, ready to evaluate. Only the stock runner's checkpoints need ``config``."""
    path, checkpoint, described = file.path, file.as_checkpoint(), file.description
    framing = (checkpoint.get("meta", {}).get("dataset_meta") or {}).get("framing")
    if described is None and config and framing:
        settings = {"data_preprocessor": config.get("data_preprocessor"), **config.model}
        with DefaultScope.overwrite_default_scope("mmpretrain"):
            settings = model_settings(settings, MODELS.build(settings))
        described = Description(settings, Framing(**framing), None, file.provenance)
    if described is None:
        raise InputError(
            f"{path} does not describe an msdnn_mm model. If MMEngine's stock runner trained it on "
            "one of our datasets, run: msdnn export CHECKPOINT OUT.onnx --config CONFIG"
        )
    with DefaultScope.overwrite_default_scope("mmpretrain"):
        model = MODELS.build(only_known_layers(described.model, path))
    load_state_dict(model, checkpoint["state_dict"], strict=True)
    model.eval()
    return model, described


def weights_digest(model: nn.Module) -> str:
    """A short name for exactly these weights."""
    weights = hashlib.sha256()
    for tensor in model.state_dict().values():
        weights.update(tensor.cpu().contiguous().numpy().tobytes())
    return weights.hexdigest()[:16]


def _without_outside_files(settings: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in settings.items() if key not in _OUTSIDE}
    if kept.get("pretrained"):
        kept["pretrained"] = None if "backbone" in kept else False
    return kept


def _is_layer(name: object) -> bool:
    name = str(name).removeprefix("mmpretrain.")
    found = MODELS.module_dict.get(name) or ROOT_MODELS.module_dict.get(name)
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        return False
    # MMPretrain's other models include ones that run code from a model hub.
    module = found.__module__
    return not module.startswith("mmpretrain.") or module.startswith(
        tuple(f"mmpretrain.models.{part}" for part in _MM_PARTS)
    )
