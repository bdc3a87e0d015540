"""Choosing the precision to train in."""

import torch

from msdnn_mm.utils.errors import InputError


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
