"""Choosing the precision to train in."""

from collections.abc import Mapping
from typing import Any

import torch

from msdnn_mm.compat.devices import cpu_has_bf16, on_cuda
from msdnn_mm.utils.errors import InputError


def choose_precision(asked: str, amp_flag: bool, on_gpu: bool) -> str:
    """``fp32``, ``bf16`` or ``fp16`` for training.

    ``auto`` is bf16 where the hardware has it. ``--amp`` changes ``auto`` and no other setting.
    """
    if asked not in ("auto", "fp32", "bf16", "fp16"):
        raise InputError(f"precision is auto, fp32, bf16 or fp16, not {asked!r}.")
    if asked != "auto":
        return "bf16" if asked == "fp16" and not on_gpu else asked  # A CPU's half precision.
    if on_gpu:
        has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return "bf16" if has_bf16 and not amp_flag else "fp16"
    return "bf16" if amp_flag or cpu_has_bf16() else "fp32"


def runs_in_bf16(config: Mapping[str, Any]) -> bool:
    """Whether a config's frozen backbone or teacher runs in bf16 here, rather than in fp32."""
    return choose_precision(config.get("precision", "auto"), False, on_cuda()) == "bf16"


def set_precision(asked: str, model: Any, optim_wrapper: dict[str, Any]) -> str:
    """Ready a model and its optimiser's config for a precision, and say which that is."""
    amp_flag = optim_wrapper.get("type") == "AmpOptimWrapper"
    precision = choose_precision(asked, amp_flag, on_cuda())
    if precision == "fp16":
        optim_wrapper["type"] = "AmpOptimWrapper"
        return precision
    if amp_flag:
        optim_wrapper["type"] = "OptimWrapper"
        for setting in ("loss_scale", "dtype"):
            optim_wrapper.pop(setting, None)
    if not hasattr(model, "train_in_bf16"):
        return "fp32"
    model.train_in_bf16 = precision == "bf16"
    return precision
