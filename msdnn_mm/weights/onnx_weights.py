"""Reading an exported model back as weights, to fine-tune it or learn from it."""

from pathlib import Path

import onnx
import torch
from onnx import numpy_helper

from msdnn_mm.utils.errors import InputError

# Export keeps each weight under its own name, after this prefix.
WEIGHT_PREFIX = "model."
HALF_SUFFIX = ":half"
# MM's own preprocessor does not keep these with the weights.
_STOCK_NORMALISATION = ("data_preprocessor.mean", "data_preprocessor.std")
# A frozen backbone's are in an export, but not in a checkpoint.
FROZEN_WEIGHTS = "model.backbone.frozen_network."


def read_onnx_weights(path: Path) -> dict[str, torch.Tensor]:
    """The state dict in an exported model."""
    model = onnx.load(path, load_external_data=False)
    if any(node.op_type.endswith(("QuantizeLinear", "Integer")) for node in model.graph.node):
        raise InputError(f"{path} is quantised, so it cannot be trained. Use its checkpoint.")
    arrays = {
        tensor.name.removesuffix(HALF_SUFFIX): numpy_helper.to_array(tensor)
        for tensor in model.graph.initializer
        if not tensor.external_data
    }
    for node in model.graph.node:  # The exporter stores equal weights once.
        if node.op_type == "Identity" and node.input[0] in arrays:
            arrays[node.output[0]] = arrays[node.input[0]]
    return {
        name.removeprefix(WEIGHT_PREFIX): torch.tensor(array, dtype=torch.float32)
        for name, array in arrays.items()
        if name.startswith(WEIGHT_PREFIX)
        and not name.endswith(_STOCK_NORMALISATION)
        and not name.startswith(FROZEN_WEIGHTS)
    }
