"""Leaving a frozen backbone's weights out of an export, as places in the hub's own file."""

import json
from pathlib import Path

import onnx
from onnx import helper

from msdnn_mm.utils.hub import HubFile
from msdnn_mm.weights.onnx_weights import FROZEN_WEIGHTS

# A safetensors file starts with its header's length, in this many bytes.
_LENGTH_BYTES = 8
# timm joins the query, key and value weights that transformers stores apart.
_JOINED = 3


def refer_to_hub(model: onnx.ModelProto, file: HubFile) -> None:
    """Replace each of the backbone's weights that the file holds byte for byte."""
    offsets, graph = _offsets(Path(file.path())), model.graph
    for tensor in [t for t in graph.initializer if t.name.startswith(FROZEN_WEIGHTS)]:
        content, name, shape = tensor.raw_data, tensor.name, list(tensor.dims)
        third = len(content) // _JOINED
        thirds = [content[third * index : third * (index + 1)] for index in range(_JOINED)]
        if content in offsets:
            tensor.CopyFrom(_reference(name, shape, file, offsets[content], len(content)))
        elif all(part in offsets for part in thirds):
            names, shape[0] = [f"{name}:{index}" for index in range(_JOINED)], shape[0] // _JOINED
            graph.initializer.remove(tensor)
            for own, part in zip(names, thirds, strict=True):
                graph.initializer.append(_reference(own, shape, file, offsets[part], third))
            graph.node.insert(0, helper.make_node("Concat", names, [name], axis=0))


def _offsets(path: Path) -> dict[bytes, int]:
    """Where each tensor's bytes start in a safetensors file."""
    content = path.read_bytes()
    start = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")
    header = json.loads(content[_LENGTH_BYTES:start])
    spans = (entry["data_offsets"] for name, entry in header.items() if name != "__metadata__")
    return {content[start + first : start + end]: start + first for first, end in spans}


def _reference(
    name: str, shape: list[int], file: HubFile, offset: int, length: int
) -> onnx.TensorProto:
    tensor = onnx.TensorProto(name=name, dims=shape, data_type=onnx.TensorProto.FLOAT)
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": file.alias, "offset": offset, "length": length}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor
