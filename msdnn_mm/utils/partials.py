"""The hidden file that stands in for an output until it is whole, and clearing up after a kill.

A writer locks its partial file. The system frees that lock however the writer dies, so a partial
file that can be locked is abandoned. Windows needs no lock: it refuses to delete an open file.
"""

import functools
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

_PARTIAL_NAME = re.compile(r"\..+\.[0-9a-f]{8}\.partial", re.DOTALL)
_LONGEST_STEM_BYTES = 200  # A whole name may have 255.
_SECONDS_BETWEEN_SWEEPS = 60
_WINDOWS_GRACE_SECONDS = 60

# Each with the process that writes it, since a forked child inherits this table.
_in_progress: dict[Path, int] = {}


@contextmanager
def partial_file(target: Path) -> Iterator[tuple[Path, int]]:
    """A new file beside ``target``, and a descriptor for the caller to write to and close.

    The file is removed at the end, unless it was renamed.
    """
    _sweep_once(target.parent.absolute(), time.monotonic() // _SECONDS_BETWEEN_SWEEPS)
    stem = os.fsencode(target.name)[:_LONGEST_STEM_BYTES].decode(errors="ignore") or "file"
    while True:
        partial = target.with_name(f".{stem}.{os.urandom(4).hex()}.partial")
        _in_progress[partial] = os.getpid()
        try:
            with _created_and_locked(partial) as descriptor:
                if partial.exists():  # A sweep may have come between creating and locking.
                    yield partial, descriptor
                    return
                os.close(descriptor)
        finally:
            del _in_progress[partial]
            with suppress(OSError):  # It must not hide the error that stopped the writer.
                partial.unlink()


@contextmanager
def removing_partials_on_termination() -> Iterator[None]:
    """Let SIGTERM and SIGHUP remove this process's partial files before they end it."""
    with ExitStack() as handlers:
        if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) == signal.SIG_DFL:  # Not under nohup, for one.
                    signal.signal(number, _remove_partials_and_die)
                    handlers.callback(signal.signal, number, signal.SIG_DFL)
        yield


def _remove_partials_and_die(number: int, frame: object) -> None:
    for partial, writer_pid in _in_progress.copy().items():
        if writer_pid == os.getpid():
            with suppress(OSError):
                partial.unlink()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # A container's first process is immune to the default action.


@contextmanager
def _created_and_locked(partial: Path) -> Iterator[int]:
    with open(partial, "xb") as holder:
        # A duplicate shares the lock. On an SMB share, a file opened again could not be written.
        descriptor = os.dup(holder.fileno())
        if sys.platform == "win32":
            holder.close()  # It would prevent the rename.
        else:
            with suppress(OSError):  # On a file system without locks, no sweep gets one either.
                fcntl.flock(holder, fcntl.LOCK_EX)
        yield descriptor


@functools.lru_cache(maxsize=4096)
def _sweep_once(folder: Path, period: float) -> None:
    """Remove abandoned partial files. Cached, so a folder is listed once in each ``period``."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if _PARTIAL_NAME.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                with suppress(OSError):  # In use, gone already, or another user's.
                    _remove_if_abandoned(Path(entry.path))


def _remove_if_abandoned(partial: Path) -> None:
    if sys.platform == "win32":
        # A live writer has it closed for a moment, between writing and renaming it.
        if time.time() - partial.stat().st_mtime > _WINDOWS_GRACE_SECONDS:
            partial.unlink()
    else:
        with open(partial, "r+b") as holder:
            fcntl.flock(holder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            partial.unlink()
