"""Checkpoint loaders for MMEngine that run no code.

Its own unpickle anything, and its runner and inferencers execute the config text in ``meta``.
"""

from pathlib import Path
from typing import Any

from mmengine.runner import CheckpointLoader

from msdnn_mm.utils.errors import InputError
from msdnn_mm.weights.model_file import ModelFile
from msdnn_mm.weights.safe_loading import download

_URLS = ("http://", "https://")
_STORES = ("pavi://", r"(\S+\:)?s3://", r"(\S+\:)?petrel://")


def replace_loaders() -> None:
    """Put ours in place of MMEngine's, for the whole process."""
    CheckpointLoader.register_scheme(("", *_URLS), load_checkpoint, force=True)
    CheckpointLoader.register_scheme(_STORES, _refuse_store, force=True)


def open_source(source: str | Path, map_location: Any = "cpu") -> ModelFile:
    """Open the weights that a config names, which may be a URL."""
    is_url = str(source).startswith(_URLS)
    return ModelFile.open(download(str(source)) if is_url else source, map_location)


def load_checkpoint(source: str | Path, map_location: Any = "cpu") -> dict[str, Any]:
    """A checkpoint, a work folder's best one, or the weights in an exported model."""
    return open_source(source, map_location).as_checkpoint()


def _refuse_store(url: str, map_location: Any = None) -> None:
    """MMEngine's loaders for these stores unpickle whatever they fetch."""
    raise InputError(f"{url} cannot be loaded safely from there. Copy it to a local file.")
