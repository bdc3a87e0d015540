"""Opening a model file as a function from crops to ages."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnxruntime

from msdnn_mm.faces.runtime import Network
from msdnn_mm.formats.description import KEY, Description
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.forking import keep_torch_usable_in_children

# From (N, size, size, 3) uint8 RGB crops to [ages, spreads].
AgeNetwork: TypeAlias = Callable[[np.ndarray], list[np.ndarray]]


def open_model(path: Path, device: str | None) -> tuple[AgeNetwork, Description]:
    """Open an exported model, or a checkpoint, for which alone torch is imported."""
    if path.suffix.lower() != ".onnx":
        import_module("msdnn_mm.plugin")
        keep_torch_usable_in_children()
        return import_module("msdnn_mm.deploy.network").open_checkpoint(path, device)
    provider = {None: "CPU", "cpu": "CPU", "cuda": "CUDA"}.get(device, "") + "ExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        raise InputError(
            f"An exported model runs on 'cpu', or on 'cuda' with onnxruntime-gpu installed; "
            f"{device!r} is not available. Install that, or use the checkpoint."
        )
    network = Network(path.read_bytes(), provider)
    try:
        metadata = network.session().get_modelmeta().custom_metadata_map
    except Exception as error:  # ONNX Runtime's errors share no base class but this.
        raise InputError(f"{path} is damaged or is not an ONNX model. Export it again.") from error
    return network, Description.from_json(metadata.get(KEY), path)
