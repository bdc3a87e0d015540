"""Making any registered backbone give all its stages, and finding their widths."""

import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn

from msdnn_mm.models.necks.multi_stage import as_tokens
from msdnn_mm.utils.errors import InputError

_PROBE_SIZE = 224
_TRANSFORMER_TAPS = 4
_MOST_STAGES = 6

# "all", "last", or positions among a backbone's stages.
Stages = str | int | Sequence[int]


def spread_evenly(blocks: int) -> list[int]:
    """A plain transformer has no stages, so take the end of each quarter."""
    ends = {blocks * part // _TRANSFORMER_TAPS - 1 for part in range(1, _TRANSFORMER_TAPS + 1)}
    return sorted(ends - {-1})


def build_tapped(config: dict[str, Any], stages: Stages) -> tuple[nn.Module, list[int] | None]:
    """A backbone that gives the chosen stages, and the ``out_indices`` of all that it has.

    Those are the config's own. Only where it gives none, or just the last as MM's base configs
    do, are they worked out. They are None for a backbone that has no such setting.
    """
    config = dict(config)
    if config["type"] in ("TIMMBackbone", "mmpretrain.TIMMBackbone"):
        # It loads its weights early, where a parent's init_cfg overwrites them.
        config["pretrained"] = config.pop("checkpoint_path", "") or config.get("pretrained", False)
        config["type"] = "TimmStages"
        config.pop("features_only", None)
    given = config.pop("out_indices", None)
    taps = [given] if isinstance(given, int) else list(given or ())
    # MM's configs write a tuple or a number. A list is what --cfg-options makes.
    if not taps or (len(taps) == 1 and not isinstance(given, list)):
        backbone: Any = MODELS.build(config)
        if hasattr(backbone, "stage_channels"):
            if not taps and stages == "all":
                return backbone, list(getattr(backbone, "out_indices", ())) or None
            taps = taps or list(getattr(backbone, "out_indices", ()))
        elif len(probe(backbone)) == 1:
            if stages == "last" and not taps:
                return backbone, None
            every = list(_all_stages(config, backbone, required=not taps))
            taps = every if every and taps in ([], [-1], every[-1:]) else taps
        if not taps:
            positions = _positions(stages, len(stage_channels(backbone)))
            if stages != "all":
                backbone.register_forward_hook(partial(_keep_stages, positions))
            return backbone, None
    chosen = tuple(taps[position] for position in _positions(stages, len(taps)))
    return MODELS.build(config | {"out_indices": chosen}), taps


def stage_channels(backbone: nn.Module) -> list[int]:
    """Each stage's width, as the backbone reports it or as a blank image shows."""
    reported: Any = hasattr(backbone, "out_indices") and getattr(backbone, "stage_channels", None)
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


def _positions(stages: Stages, count: int) -> list[int]:
    named = {"all": range(count), "last": [-1]}
    wanted = named.get(stages, ()) if isinstance(stages, str) else stages
    wanted = [wanted] if isinstance(wanted, int) else wanted
    if not wanted or any(position not in range(-count, count) for position in wanted):
        raise InputError(
            f"model.stages is 'all', 'last' or a list of numbers from 0 to {count - 1}, "
            f"not {stages!r}."
        )
    return sorted({position % count for position in wanted})


def _keep_stages(
    positions: Sequence[int], _: nn.Module, __: Any, stages: Any
) -> tuple[Tensor, ...]:
    return tuple(stages[position] for position in positions)


def _all_stages(config: dict[str, Any], backbone: nn.Module, required: bool) -> Sequence[int]:
    holders = (getattr(backbone, name, None) for name in ("res_layers", "stages", "layers"))
    count = next((len(holder) for holder in holders if holder is not None), 0)
    if count < 2 or "out_indices" not in str(
        [inspect.signature(cls.__init__) for cls in type(backbone).__mro__]  # type: ignore[misc]
    ):
        if not required:
            return ()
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
