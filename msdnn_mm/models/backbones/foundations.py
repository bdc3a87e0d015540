"""The large pretrained models that ``FrozenStages`` can fetch."""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.torch import load_file
from timm.models.vision_transformer import checkpoint_filter_fn
from torch import Tensor

from msdnn_mm.utils.errors import InputError

Weights = Mapping[str, Tensor]
_FILE = "model.safetensors"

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
        repository: Where its ``model.safetensors`` is on the Hugging Face hub.
        sha256: That file's hash, since a head means nothing on any other weights.
        convert: From that file's weights to timm's.
    """

    architecture: str
    repository: str
    sha256: str
    convert: Callable[[Weights], Weights] = dict

    def outline(self, size: int) -> Any:
        """The model for crops of ``size``, with shapes but no weights."""
        with torch.device("meta"):
            return timm.create_model(
                self.architecture, num_classes=0, global_pool="", img_size=size
            )

    def load(self, size: int) -> Any:
        """The model for crops of ``size``. Its weights are downloaded the first time."""
        model, stored = self.outline(size), load_file(_checked_file(self))
        model.load_state_dict(checkpoint_filter_fn(dict(self.convert(stored)), model), assign=True)
        return model.eval().requires_grad_(False)


@cache
def _checked_file(foundation: Foundation) -> str:
    repository = foundation.repository
    # Once the file is here, the hub is never asked again.
    path = try_to_load_from_cache(repository, _FILE)
    try:
        path = path if isinstance(path, str) else hf_hub_download(repository, _FILE)
    except Exception as error:  # The hub and the network each have their own.
        raise InputError(
            f"{repository} could not be downloaded ({type(error).__name__}). Check the network, "
            "or copy its folder from the Hugging Face cache of a machine that has one."
        ) from error
    content = hashlib.sha256()
    with open(path, "rb") as stream:
        while block := stream.read(1 << 20):
            content.update(block)
    if content.hexdigest() != foundation.sha256:
        raise InputError(f"{path} is not the file that we know. Delete it, and run again.")
    return path


FOUNDATIONS = {
    "siglip_base": Foundation(
        # timm's exact GELU stands in for the tanh one. It is as good, and a third quicker.
        "vit_base_patch16_siglip_224",
        "google/siglip-base-patch16-224",
        "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
        _from_siglip,
    ),
    "dinov2_small": Foundation(
        "vit_small_patch14_dinov2",
        "timm/vit_small_patch14_dinov2.lvd142m",
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    ),
}
