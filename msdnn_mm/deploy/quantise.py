"""int8 weights and activations, as far as the validation error allows."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from mmengine.config import Config
from mmengine.dataset import BaseDataset
from mmengine.registry import DATASETS
from onnx import numpy_helper
from onnxruntime import quantization

from msdnn_mm.datasets.plan import LOCATING
from msdnn_mm.engine.data import RunData
from msdnn_mm.engine.loaders import build_loader
from msdnn_mm.evaluation.metrics import mean_absolute_error
from msdnn_mm.faces.runtime import Network
from msdnn_mm.formats.calibration import Calibration
from msdnn_mm.formats.description import Description
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.parallel import ordered_map

ALLOWED_CHANGE = 0.1
_CALIBRATION_IMAGES = 128
# The first layers suffer most, so each try leaves a larger share of them in floating point.
_FLOAT_SHARES = (0, 0.1, 0.25, 0.5, 0.75)
_OPERATORS = ("Conv", "MatMul", "Relu", "Clip", "Add")


class _Images(quantization.CalibrationDataReader):
    def __init__(self, dataset: BaseDataset) -> None:
        chosen = np.random.default_rng(0).permutation(len(dataset))[:_CALIBRATION_IMAGES]
        self._batches = ({"images": _crop(dataset, index)} for index in chosen.tolist())

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._batches, None)


def train_and_val(described: Description, config: Config | None) -> list[BaseDataset]:
    """A model's training and validation crops: the config's, or those that it remembers."""
    assert described.framing
    roles = ("train", "val")
    config = config or Config(
        {f"{role}_dataloader": _remembered(described, role) for role in roles}
    )
    data = RunData.of_config(config, roles, size=described.framing.size, pipeline=[], cache=True)
    if not all(data.plan.parts.values()):
        raise InputError("This needs the training and validation images. Name them with --config.")
    data = data.cropped(described.framing.template, fixed=True)
    return [build_loader(data, role).config["dataset"] for role in roles]


def quantise(
    graph: onnx.ModelProto, train: BaseDataset, val: BaseDataset
) -> tuple[onnx.ModelProto, Calibration, str]:
    """The most quantised graph within the allowed change, its own calibration, and a report."""
    ages = np.array([val.get_data_info(index)["gt_age"] for index in range(len(val))])
    before = mean_absolute_error(ages, _predict(graph, val)[0])
    for share, candidate in _candidates(graph, train):
        predictions, spreads = _predict(candidate, val)
        after = mean_absolute_error(ages, predictions)
        report = (
            f"With {1 - share:.0%} of the backbone in int8, the validation MAE goes from "
            f"{before:.3f} to {after:.3f} ({after - before:+.3f})."
        )
        if abs(after - before) <= ALLOWED_CHANGE:
            return candidate, Calibration.fit(ages, predictions, spreads), report
    raise InputError(f"{report} That is over {ALLOWED_CHANGE}; export it without --int8.")


def _remembered(described: Description, role: str) -> dict[str, object]:
    """A loader's config from a model file, with only such settings as cannot name code."""
    datasets = []
    for seen in described.provenance.in_role(role):
        safe = {k: v for k, v in seen.settings.items() if k in (*LOCATING, "type", "split")}
        if safe.get("type") in DATASETS.module_dict and safe not in datasets:
            datasets.append(safe)
    return {"dataset": {"type": "ConcatDataset", "datasets": datasets}}


def _candidates(
    graph: onnx.ModelProto, train: BaseDataset
) -> Iterator[tuple[float, onnx.ModelProto]]:
    with tempfile.TemporaryDirectory() as folder:
        folded, result = Path(folder, "folded.onnx"), Path(folder, "int8.onnx")
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folded)
        onnxruntime.InferenceSession(graph.SerializeToString(), options)
        model = _with_wide_normalisation(onnx.load(folded))
        onnx.save(model, folded)
        nodes = model.graph.node
        backbone = [n.name for n in nodes if n.op_type in _OPERATORS and "backbone" in n.name]
        for share in _FLOAT_SHARES:
            logging.disable(logging.WARNING)  # It advises the folding that was just done.
            try:
                quantization.quantize_static(
                    folded,
                    result,
                    _Images(train),
                    op_types_to_quantize=list(_OPERATORS),
                    nodes_to_quantize=backbone[round(share * len(backbone)) :],
                    per_channel=True,
                    # Full 8-bit weights overflow on processors without VNNI.
                    reduce_range=True,
                    activation_type=quantization.QuantType.QUInt8,
                )
            finally:
                logging.disable(logging.NOTSET)
            yield share, onnx.load(result)


def _with_wide_normalisation(model: onnx.ModelProto) -> onnx.ModelProto:
    """Repeat the input's gain and offset along a row of pixels.

    An int8 graph is run channels-last, where they would be applied three numbers at a time.
    """
    width = model.graph.input[0].type.tensor_type.shape.dim[2].dim_value
    used = {name for n in model.graph.node if "data_preprocessor" in n.name for name in n.input}
    for tensor in model.graph.initializer:
        if tensor.name in used and tensor.dims == [3, 1, 1]:
            row = numpy_helper.to_array(tensor).repeat(width, axis=2)
            tensor.CopyFrom(numpy_helper.from_array(row, tensor.name))
    del model.graph.value_info[:]
    return model


def _crop(dataset: BaseDataset, index: int) -> np.ndarray:
    return dataset[index]["faces"].numpy()[None]


def _predict(graph: onnx.ModelProto, dataset: BaseDataset) -> np.ndarray:
    network = Network(graph.SerializeToString())
    outputs = ordered_map(lambda index: network(_crop(dataset, index)), range(len(dataset)))
    return np.array(list(outputs), dtype=float)[..., 0].T
