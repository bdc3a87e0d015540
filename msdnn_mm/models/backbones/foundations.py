"""The large pretrained models that ``FrozenStages`` can fetch."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from timm.models.vision_transformer import checkpoint_filter_fn
from torch import Tensor

from msdnn_mm.utils.hub import HUB_FILES, HubFile

Weights = Mapping[str, Tensor]

# From transformers' names for SigLIP's image tower to timm's.
_SIGLIP_NAMES = {
    r"embeddings\.patch_embedding": "patch_embed.proj",
    r"embeddings\.position_embedding\.weight": "pos_embed",
    r"encoder\.layers": "blocks",
    r"layer_norm": "norm",
    r"self_attn\.out_proj": "attn.proj",
    r"post_layernorm": "norm",
}


def _from_siglip(stored: Weights) -> Weights:
    weights = {}
    for name in filter(re.compile(r"vision_model\.(?!head)").match, stored):
        new_name = name.removeprefix("vision_model.")
        for theirs, ours in _SIGLIP_NAMES.items():
            new_name = re.sub(theirs, ours, new_name)
        weights[new_name] = stored[name]
    for query in [name for name in weights if ".q_proj." in name]:
        parts = [weights.pop(query.replace("q_proj", f"{part}_proj")) for part in "qkv"]
        weights[query.replace("self_attn.q_proj", "attn.qkv")] = torch.cat(parts)
    return weights | {"pos_embed": weights["pos_embed"][None]}


@dataclass(frozen=True)
class Foundation:
    """A vision transformer, and the one file that has its weights.

    Attributes:
        architecture: timm's name for it.
        file: That file.
        convert: From that file's weights to timm's.
    """

    architecture: str
    file: HubFile
    convert: Callable[[Weights], Weights] = dict

    def outline(self, size: int) -> Any:
        """The model for crops of ``size``, with shapes but no weights."""
        with torch.device("meta"):
            return timm.create_model(
                self.architecture, num_classes=0, global_pool="", img_size=size
            )

    def load(self, size: int) -> Any:
        """The model for crops of ``size``. Its weights are downloaded the first time."""
        model, stored = self.outline(size), load_file(self.file.path())
        model.load_state_dict(checkpoint_filter_fn(dict(self.convert(stored)), model), assign=True)
        return model.eval().requires_grad_(False)


FOUNDATIONS = {
    # timm's exact GELU stands in for the tanh one. It is as good, and a third quicker.
    "siglip_base": Foundation(
        "vit_base_patch16_siglip_224", HUB_FILES["siglip_base"], _from_siglip
    ),
    "dinov2_small": Foundation("vit_small_patch14_dinov2", HUB_FILES["dinov2_small"]),
}
