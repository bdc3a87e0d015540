"""Surviving a fork. The child inherits every lock and thread pool, but only one thread."""

import ctypes
import functools
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

# A thread may be stuck reading a stream, which must not hold up a fork for ever.
_LONGEST_WAIT_SECONDS = 30

_busy_threads: set[int] = set()
_forking = threading.Lock()


@contextmanager
def delaying_forks() -> Iterator[None]:
    """Make a fork in another thread wait for this block to end.

    The child would otherwise inherit, held for ever, any lock that the block has taken: ours,
    a library's, or that of a module being imported.
    """
    thread = threading.get_ident()
    if thread in _busy_threads:
        yield
        return
    try:
        with _forking:
            _busy_threads.add(thread)
        yield
    finally:
        _busy_threads.discard(thread)


def _wait_for_busy_threads() -> None:
    _forking.acquire()
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while _busy_threads - {threading.get_ident()} and time.monotonic() < deadline:
        time.sleep(0.001)


def _start_child() -> None:
    _busy_threads.intersection_update({threading.get_ident()})
    _forking.release()


if hasattr(os, "register_at_fork"):
    # These take locks before a fork that a busy thread may need. The last hook added runs first.
    import_module("logging")
    import_module("concurrent.futures.thread")
    os.register_at_fork(
        before=_wait_for_busy_threads, after_in_parent=_forking.release, after_in_child=_start_child
    )


def abandon_in_child(owner_pid: int, resource: object) -> None:
    """In any process but its owner, keep ``resource`` from being destroyed, even at exit.

    Its destructor would wait for threads that the child does not have.
    """
    if os.getpid() != owner_pid:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(resource))


@functools.cache
def keep_torch_usable_in_children() -> None:
    """Give forked children one torch thread: with more, OpenMP waits for the parent's."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: sys.modules["torch"].set_num_threads(1))
