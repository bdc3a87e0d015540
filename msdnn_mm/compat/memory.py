"""Keeping the allocator and the collector out of the way."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager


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
