"""Choosing the device. MMEngine picks one as it is imported, and takes a broken GPU for none."""

import os
import shutil
import subprocess

import torch
from mmengine.device import get_device, utils

from msdnn_mm.utils.errors import InputError

_FOUND = get_device()


def select_device(asked: str) -> None:
    """Make MMEngine use the CPU, CUDA, or (``auto``) what it found."""
    if asked not in ("auto", "cpu", "cuda"):
        raise InputError(f"device is auto, cpu or cuda, not {asked!r}.")
    if asked != "cpu" and _FOUND != "cuda":
        if gpu := _installed_gpu():
            raise _unusable(f"PyTorch {torch.__version__} cannot use this machine's {gpu}")
        if asked == "cuda":
            raise _unusable(f"PyTorch {torch.__version__} finds no GPU")
    utils.DEVICE = "cpu" if asked == "cpu" else _FOUND


def on_cuda() -> bool:
    return get_device() == "cuda"


def checked_device_name() -> str:
    """The device's name, once it has run a kernel. A GPU too old for the build fails only then."""
    if not on_cuda():
        return get_device()
    name = torch.cuda.get_device_name()
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        raise _unusable(f"PyTorch {torch.__version__} cannot run on {name} ({reason})") from None
    return f"cuda ({name})"


def cpu_has_bf16() -> bool:
    """PyTorch has no public name for this."""
    return get_device() == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _installed_gpu() -> str:
    """The first GPU that NVIDIA's driver lists, unless the user has hidden them all."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return ""
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    listed = subprocess.run(command, capture_output=True, text=True, errors="replace")
    return "" if listed.returncode else listed.stdout.strip().partition("\n")[0]


def _unusable(fault: str) -> InputError:
    return InputError(
        f"{fault}. Install a build for your GPU and driver; pytorch.org gives the command, such as"
        "\n  pip install --force-reinstall torch torchvision --index-url "
        "https://download.pytorch.org/whl/cu126\n"
        "To run on the CPU instead, add: --cfg-options device=cpu"
    )
