"""Fitting the training step to the hardware."""

from typing import Any

import torch
from mmengine.model import is_model_wrapper
from mmengine.optim import DefaultOptimWrapperConstructor
from mmengine.registry import OPTIM_WRAPPER_CONSTRUCTORS
from torch import nn

from msdnn_mm.utils.errors import InputError


def unwrapped(model: nn.Module) -> Any:
    """The model inside a distributed wrapper."""
    return model.module if is_model_wrapper(model) else model


def choose_precision(asked: str, amp_flag: bool) -> str:
    """``fp32``, ``bf16`` or ``fp16`` for training. ``auto`` is bf16 where the hardware has it."""
    if asked not in ("auto", "fp32", "bf16", "fp16"):
        raise InputError(f"precision is auto, fp32, bf16 or fp16, not {asked!r}.")
    if torch.cuda.is_available():
        has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return "fp16" if amp_flag else asked if asked != "auto" else "bf16" if has_bf16 else "fp16"
    if amp_flag or asked == "fp16":  # bf16 is a CPU's half precision.
        return "bf16"
    return asked if asked != "auto" else "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class MergedGroupsConstructor(DefaultOptimWrapperConstructor):
    """``paramwise_cfg`` makes a group of each weight; a fused optimiser wants a few large ones."""

    def add_params(
        self, params: list[dict], module: nn.Module, prefix: str = "", **kwargs: Any
    ) -> None:
        super().add_params(params, module, prefix, **kwargs)
        if prefix:
            return
        merged: dict[tuple, list[nn.Parameter]] = {}
        for group in params:
            weights = group.pop("params")
            merged.setdefault(tuple(sorted(group.items())), []).extend(weights)
        params[:] = [{"params": weights, **dict(settings)} for settings, weights in merged.items()]
