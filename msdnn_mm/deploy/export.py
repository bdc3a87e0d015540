"""One self-describing ONNX file from a checkpoint, checked against PyTorch."""

import io
import warnings
from dataclasses import replace

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from msdnn_mm.compat.swin import traceable_swin
from msdnn_mm.datasets.synthetic import draw_face
from msdnn_mm.deploy.hub_weights import refer_to_hub
from msdnn_mm.faces.runtime import Network
from msdnn_mm.formats.description import KEY, Description
from msdnn_mm.models.backbones.frozen import FrozenStages
from msdnn_mm.models.crops_to_ages import CropsToAges
from msdnn_mm.utils.errors import InputError
from msdnn_mm.weights.onnx_weights import FROZEN_WEIGHTS, HALF_SUFFIX

TOLERANCE_YEARS = 0.01


def export(
    network: CropsToAges, size: int, half_weights: bool, without_backbone: bool = False
) -> tuple[onnx.ModelProto, float]:
    """The graph, and its largest difference from PyTorch in years.

    Args:
        network: The model. With ``half_weights``, its weights are rounded in place.
        size: The side of its crops.
        half_weights: Whether to store weights in 16 bits. They are still used in 32.
        without_backbone: Whether to leave a frozen backbone's weights on the hub.
    """
    backbone = network.model.backbone
    if without_backbone and not isinstance(backbone, FrozenStages):
        raise InputError("--without-backbone needs a frozen backbone, as in msdnn_frozen_csv.")
    large = {name: w for name, w in network.named_parameters() if half_weights and w.ndim > 1}
    if without_backbone:  # Its weights must stay as the hub's file has them.
        large = {name: w for name, w in large.items() if not name.startswith(FROZEN_WEIGHTS)}
    for weight in large.values():
        weight.data = weight.data.half().float()
    random = np.random.default_rng(0)
    crops = np.array([draw_face(age, random).resize((size, size)) for age in (3, 20, 35, 55, 80)])
    graph = _trace(network, torch.tensor(crops[:2]))
    _store_as_half(graph, set(large))
    if without_backbone:
        refer_to_hub(graph, backbone.foundation.file)
    exported, expected = Network(graph.SerializeToString()), network.run(crops)[0]
    # Two batch sizes that it was not traced with.
    actual = np.concatenate([exported(crops[:1])[0], exported(crops[1:])[0]])
    difference = float(np.abs(actual - expected).max())
    if not difference <= TOLERANCE_YEARS:
        raise InputError(f"The export differs from PyTorch by {difference:.3f} years; not written.")
    return graph, difference


def serialise(graph: onnx.ModelProto, description: Description) -> bytes:
    """The file's bytes, with the description which names its sets and no more."""
    shareable = replace(description, provenance=description.provenance.shareable())
    helper.set_model_props(graph, {KEY: shareable.to_json()})
    return graph.SerializeToString()


def _trace(network: CropsToAges, crops: torch.Tensor) -> onnx.ModelProto:
    stream = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad(), traceable_swin():
        warnings.simplefilter("ignore")  # The tracer's doubts are settled by the check above.
        torch.onnx.export(
            network,
            (crops,),
            stream,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=["age", "spread"],
            dynamic_axes={name: {0: "batch"} for name in ("images", "age", "spread")},
            opset_version=20,
            # Unfolded, the weights keep their names, so the file can be fine-tuned. ONNX Runtime
            # folds them as it loads.
            do_constant_folding=False,
            dynamo=False,
        )
    return onnx.load_from_string(stream.getvalue())


def _store_as_half(model: onnx.ModelProto, names: set[str]) -> None:
    for tensor in model.graph.initializer:
        if (name := tensor.name) in names:
            half = numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(half, name + HALF_SUFFIX))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
