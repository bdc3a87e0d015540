"""Importing MMPretrain where that would fail, and finding its scripts."""

import sys
import warnings
from importlib import import_module
from pathlib import Path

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
