"""Workarounds for dependencies, each with the fault that it covers. Each has a test."""

import ctypes
import gc
import os
import platform
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from msdnn_mm.utils.errors import InputError


def import_mmpretrain() -> None:
    """Import MMPretrain's models, or say what to install.

    - ``opencv-python``, which mmcv requires, fails to import on a server without libGL.
    - MMPretrain's multimodal part, which we do not use, fails to import under transformers 5.
    - mmcv-lite advises installing the full mmcv, which does not build, for an unused operator.
    """
    try:
        dependency = import_module("mmpretrain.utils.dependency")
    except ImportError as error:
        if "libGL" in str(error) or "libgthread" in str(error) or "libxcb" in str(error):
            raise InputError(
                f"OpenCV needs a graphics library that this machine lacks ({error}). Run:\n  "
                f"{sys.executable} -m pip install --force-reinstall --no-deps "
                "opencv-python-headless"
            ) from None
        raise InputError(
            f"This needs torch and MMPretrain ({error}). In the msdnn_mm checkout, run:\n  "
            f'{sys.executable} -m pip install ".[train]"'
        ) from None
    if dependency.WITH_MULTIMODAL and dependency.satisfy_requirement("transformers>=5"):
        dependency.WITH_MULTIMODAL = False  # type: ignore[attr-defined]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Fail to import ``MultiScaleDeformableAttention")
        import_module("mmpretrain.models")


def stock_tool(name: str) -> Path:
    """One of MMPretrain's own scripts, which its wheel keeps in a hidden folder."""
    import_mmpretrain()
    package = Path(import_module("mmpretrain").__path__[0])
    in_wheel = package / ".mim" / "tools" / name
    return in_wheel if in_wheel.exists() else package.parent / "tools" / name


def keep_freed_memory() -> None:
    """glibc hands large blocks back at once, so each step would fault its activations in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


@contextmanager
def paused_collector() -> Iterator[None]:
    """Python's cycle collector walks all of torch again and again while a long list is read."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def start_cpu_process_group(launcher: str) -> None:
    """MMEngine's launchers select a GPU first, so without one gloo must be started for them."""
    variables = {
        "slurm": ("SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID"),
        "mpi": ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
    }
    for ours, theirs in zip(
        ("RANK", "WORLD_SIZE", "LOCAL_RANK"), variables.get(launcher, ()), strict=False
    ):
        os.environ[ours] = os.environ[theirs]
    if launcher == "slurm" and "MASTER_ADDR" not in os.environ:
        hosts = subprocess.check_output(["scontrol", "show", "hostname"], text=True)
        os.environ["MASTER_ADDR"] = hosts.split()[0]
    os.environ.setdefault("MASTER_PORT", "29500")
    import_module("torch.distributed").init_process_group("gloo")


@contextmanager
def traceable_swin() -> Iterator[None]:
    """MMPretrain's Swin turns its batch size into an ``int``, which a trace takes as fixed."""
    attention = import_module("mmpretrain.models.utils.attention").ShiftWindowMSA

    def join_windows(windows: Any, height: int, width: int, side: int) -> Any:
        grid = windows.view(-1, height // side, width // side, side, side, windows.shape[-1])
        return grid.transpose(2, 3).reshape(-1, height, width, windows.shape[-1])

    original = vars(attention)["window_reverse"]
    attention.window_reverse = staticmethod(join_windows)
    try:
        yield
    finally:
        attention.window_reverse = original
