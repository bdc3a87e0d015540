"""Exporting MMPretrain's Swin with a free batch size."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any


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
