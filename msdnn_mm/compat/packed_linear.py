"""A frozen transformer's linear layers, with their weights laid out once for oneDNN.

Eager PyTorch lays them out again in every call, and has no public way to keep the result.
"""

from typing import Any

import torch
from torch import Tensor, nn

_USUAL_TOKENS = 8 * 196


class _PackedLinear(nn.Module):
    def __init__(self, layer: nn.Linear, with_gelu: bool = False) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight, _USUAL_TOKENS)
        self.bias = layer.bias
        self.activation: tuple = ("gelu", [], "none") if with_gelu else ("none", [], "")

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, *self.activation)


def pack_linear_layers(transformer: Any) -> None:
    """Speed up one of timm's vision transformers on a CPU. It can then no longer learn or move."""
    for block in transformer.blocks:
        attention, mlp = block.attn, block.mlp
        attention.qkv, attention.proj = _PackedLinear(attention.qkv), _PackedLinear(attention.proj)
        mlp.fc1, mlp.act = _PackedLinear(mlp.fc1, with_gelu=True), nn.Identity()
        mlp.fc2 = _PackedLinear(mlp.fc2)
