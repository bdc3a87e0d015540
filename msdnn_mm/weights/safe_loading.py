"""Checkpoint loaders that run no code. Importing this module puts them in MMEngine's place.

MMEngine unpickles anything, and its runner and inferencers execute the config text in ``meta``.
"""

import hashlib
import pickle
import warnings
from collections import OrderedDict, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.logging import HistoryBuffer
from mmengine.runner import CheckpointLoader

from msdnn_mm.formats import description
from msdnn_mm.locations import find_weights
from msdnn_mm.utils.errors import InputError

_STATISTICS = ("min", "max", "current", "mean")


def _history_statistic(owner: object, name: str) -> Any:
    """Stands in for ``getattr``, by which a pickled ``HistoryBuffer`` names its statistics."""
    if owner is not HistoryBuffer or name not in _STATISTICS:
        raise pickle.UnpicklingError(f"It asks for the attribute {name!r}.")
    return getattr(HistoryBuffer, name)


def _allowed() -> list[Any]:
    builders = {"_reconstruct": np.empty(0).__reduce__()[0], "scalar": np.float64().__reduce__()[0]}
    return [
        *(HistoryBuffer, OrderedDict, defaultdict, np.ndarray, np.dtype),
        *(type(np.dtype(code)) for code in "?bBhiIlLefdU"),
        *((_history_statistic, f"{module}.getattr") for module in ("builtins", "__builtin__")),
        *(
            (builder, f"numpy.{core}.multiarray.{name}")
            for name, builder in builders.items()
            for core in ("core", "_core")
        ),
    ]


@CheckpointLoader.register_scheme(prefixes="", force=True)
def load_from_file(filename: str | Path, map_location: Any = "cpu") -> dict[str, Any]:
    """Read a checkpoint, a work folder's best one, or the weights in an exported model."""
    path = find_weights(filename)
    if path.suffix.lower() == ".onnx":
        return _from_onnx(path)
    try:
        with torch.serialization.safe_globals(_allowed()), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            checkpoint = torch.load(path, map_location, weights_only=True)
    except Exception as error:  # A damaged file can fail anywhere in the zip and pickle readers.
        raise InputError(
            f"{path} is damaged, is not a checkpoint, or holds code, which is never loaded. "
            "Copy it again, or ask its maker for the weights alone."
        ) from error
    if not isinstance(checkpoint, dict) or not isinstance(checkpoint.get("meta", {}), dict):
        raise InputError(f"{path} is not a checkpoint. Check the path.")
    for executed in ("cfg", "config"):
        checkpoint.get("meta", {}).pop(executed, None)
    read_description(checkpoint, path)  # Refuses a newer format.
    return checkpoint


@CheckpointLoader.register_scheme(prefixes=("http://", "https://"), force=True)
def load_from_url(url: str, map_location: Any = "cpu") -> dict[str, Any]:
    """Download a checkpoint once, and read it as a local one."""
    name = f"{hashlib.sha256(url.encode()).hexdigest()[:16]}.pth"
    path = Path(torch.hub.get_dir(), "checkpoints", name)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            torch.hub.download_url_to_file(url, str(path))
        except OSError as error:
            raise InputError(
                f"{url} could not be downloaded ({error}). Give a local file in its place: for a "
                "backbone, --cfg-options model.backbone.init_cfg.checkpoint=FILE, or "
                "model.backbone.init_cfg=None to train from scratch."
            ) from None
    return load_from_file(path, map_location)


@CheckpointLoader.register_scheme(
    prefixes=("pavi://", r"(\S+\:)?s3://", r"(\S+\:)?petrel://"), force=True
)
def refuse_remote(url: str, map_location: Any = None) -> None:
    """MMEngine's loaders for these stores unpickle whatever they fetch."""
    raise InputError(f"{url} cannot be loaded safely from there. Copy it to a local file.")


def read_description(checkpoint: dict[str, Any], source: object) -> description.Description | None:
    """A loaded checkpoint's description, if our runner wrote one."""
    text = checkpoint.get("meta", {}).get(description.KEY)
    return None if text is None else description.Description.from_json(text, source)


def describe_file(source: str) -> description.Description | None:
    """The description in a checkpoint, work folder, exported model or URL."""
    return read_description(CheckpointLoader.load_checkpoint(source, "cpu"), source)


def _from_onnx(path: Path) -> dict[str, Any]:
    # Imported here so that training from a checkpoint does not wait for it.
    from msdnn_mm.weights.onnx_weights import read_onnx_weights

    weights, text = read_onnx_weights(path)
    return {"state_dict": weights, "meta": {description.KEY: text}}
