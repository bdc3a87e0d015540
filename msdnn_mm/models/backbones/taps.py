"""Making any registered backbone give all its stages, and finding their widths."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn

from msdnn_mm.models.necks.multi_stage import as_tokens
from msdnn_mm.utils.errors import InputError

_PROBE_SIZE = 224
_TRANSFORMER_TAPS = 4
_MOST_STAGES = 6


def spread_evenly(blocks: int) -> list[int]:
    """A plain transformer has no stages, so take the end of each quarter."""
    ends = {blocks * part // _TRANSFORMER_TAPS - 1 for part in range(1, _TRANSFORMER_TAPS + 1)}
    return sorted(ends - {-1})


def build_tapped(config: dict[str, Any], last_only: bool) -> nn.Module:
    """Build a backbone that gives every stage, or its last. Several ``out_indices`` are kept."""
    config = dict(config)
    if config["type"] in ("TIMMBackbone", "mmpretrain.TIMMBackbone"):
        # It loads its weights early, where a parent's init_cfg overwrites them.
        config["pretrained"] = config.pop("checkpoint_path", "") or config.get("pretrained", False)
        config["type"] = "TimmStages"
        config.pop("features_only", None)
    given = config.pop("out_indices", None)
    if isinstance(given, Sequence) and len(given) > 1:
        return MODELS.build(config | {"out_indices": given[-1:] if last_only else given})
    backbone = MODELS.build(config)
    if hasattr(backbone, "stage_channels"):
        return MODELS.build(config | {"out_indices": (-1,)}) if last_only else backbone
    if last_only or len(probe(backbone)) > 1:
        return backbone
    return MODELS.build(config | {"out_indices": tuple(_all_stages(config, backbone))})


def stage_channels(backbone: nn.Module) -> list[int]:
    """Each stage's width, as the backbone reports it or as a blank image shows."""
    reported: Any = getattr(backbone, "stage_channels", None)
    return list(reported or (as_tokens(stage).shape[-1] for stage in probe(backbone)))


def freeze_unused(backbone: nn.Module) -> None:
    """Layers past the last tap get no gradient, which would stop DDP."""
    if weights := [weight for weight in backbone.parameters() if weight.requires_grad]:
        total = torch.stack([stage.sum() for stage in probe(backbone, gradients=True)]).sum()
        gradients = torch.autograd.grad(total, weights, allow_unused=True)
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.requires_grad_(gradient is not None)


def probe(backbone: nn.Module, gradients: bool = False) -> Sequence[Tensor]:
    """The stages of one blank image, leaving batch-norm statistics as they were."""
    sizes = (getattr(module, "img_size", None) for module in backbone.modules())
    size = next((size for size in sizes if size), _PROBE_SIZE)
    was_training = backbone.training
    backbone.eval()  # MMPretrain's backbones return None from this, so it cannot be chained.
    with torch.set_grad_enabled(gradients):
        stages = backbone(torch.zeros(1, 3, *((size, size) if isinstance(size, int) else size)))
    backbone.train(was_training)
    return [stages] if isinstance(stages, Tensor) else stages


def _all_stages(config: dict[str, Any], backbone: nn.Module) -> Sequence[int]:
    holders = (getattr(backbone, name, None) for name in ("res_layers", "stages", "layers"))
    count = next((len(holder) for holder in holders if holder is not None), 0)
    if count < 2 or "out_indices" not in str(
        [inspect.signature(cls.__init__) for cls in type(backbone).__mro__]  # type: ignore[misc]
    ):
        raise InputError(
            f"The stages of {type(backbone).__name__} cannot be worked out. List them in "
            "model.backbone.out_indices, or set model.stages='last' to use one stage."
        )
    if count <= _MOST_STAGES:
        return range(count)
    # These are blocks rather than stages: a stage ends where the resolution changes.
    blocks = probe(MODELS.build(config | {"out_indices": tuple(range(count))}))
    ends = {as_tokens(block).shape[1]: index for index, block in enumerate(blocks)}
    return sorted(ends.values()) if len(ends) > 1 else spread_evenly(count)
