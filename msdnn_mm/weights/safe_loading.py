"""Unpickling a checkpoint without running code from it."""

import hashlib
import pickle
import warnings
from collections import OrderedDict, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.logging import HistoryBuffer

from msdnn_mm.utils.errors import InputError

_STATISTICS = ("min", "max", "current", "mean")


class DamagedCheckpointError(InputError):
    """A file that cannot be unpickled, such as one that was cut short."""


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


def read_checkpoint(path: Path, map_location: Any = "cpu") -> dict[str, Any]:
    """A checkpoint's tensors and plain data."""
    try:
        with torch.serialization.safe_globals(_allowed()), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            checkpoint = torch.load(path, map_location, weights_only=True)
    except Exception as error:  # A damaged file can fail anywhere in the zip and pickle readers.
        raise DamagedCheckpointError(
            f"{path} is damaged, is not a checkpoint, or holds code, which is never loaded. "
            "Copy it again, or ask its maker for the weights alone."
        ) from error
    if not isinstance(checkpoint, dict) or not isinstance(checkpoint.get("meta", {}), dict):
        raise InputError(f"{path} is not a checkpoint. Check the path.")
    return checkpoint


def download(url: str) -> Path:
    """A checkpoint's local copy, fetched once."""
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
    return path
