"""Opening a model file as a function from crops to ages."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnxruntime

from msdnn_mm.compat.imports import import_mmpretrain
from msdnn_mm.formats.description import Description
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.forking import keep_torch_usable_in_children
from msdnn_mm.weights.model_file import ModelFile, is_export

# From (N, size, size, 3) uint8 RGB crops to [ages, spreads].
AgeNetwork: TypeAlias = Callable[[np.ndarray], list[np.ndarray]]


def open_model(path: Path, device: str | None) -> tuple[AgeNetwork, Description]:
    """Open an exported model, or a checkpoint, for which alone torch is imported."""
    if not is_export(path):
        return _open_checkpoint(path, device)
    provider = {None: "CPU", "cpu": "CPU", "cuda": "CUDA"}.get(device, "") + "ExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        raise InputError(
            f"An exported model runs on 'cpu', or on 'cuda' with onnxruntime-gpu installed; "
            f"{device!r} is not available. Install that, or use the checkpoint."
        )
    file = ModelFile.open(path, provider=provider)
    assert file.network and file.description
    return file.network, file.description


def _open_checkpoint(path: Path, device: str | None) -> tuple[AgeNetwork, Description]:
    import_mmpretrain()
    import torch

    from msdnn_mm.models.crops_to_ages import CropsToAges
    from msdnn_mm.weights.rebuild import load_model

    keep_torch_usable_in_children()
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    if device.startswith("cuda") and not torch.cuda.is_available():
        raise InputError("PyTorch finds no GPU here. Use the device 'cpu'.")
    model, description = load_model(ModelFile.open(path))
    return CropsToAges(model.to(device)).run, description
