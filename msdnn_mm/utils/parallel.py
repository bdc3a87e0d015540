"""One photo to a core. Pillow and ONNX Runtime release the GIL, so threads are enough."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORKER_NAME = "msdnn-worker"
# Past this, the Python between library calls is the limit, and each thread holds a photo.
_MOST_THREADS = 16


def usable_cores() -> int:
    """The cores that this process may run on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def in_worker() -> bool:
    """Whether the other cores are already busy with other items."""
    return threading.current_thread().name.startswith(_WORKER_NAME)


def worker_pool() -> ThreadPoolExecutor:
    """A thread for each core, in which a network keeps to one core."""
    return ThreadPoolExecutor(usable_cores(), _WORKER_NAME)


def in_groups(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """The items in order, ``size`` at a time."""
    remaining = iter(items)
    while group := list(islice(remaining, size)):
        yield group


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 4
) -> Iterator[Result]:
    """Like ``map``, on every core, reading only ``ahead`` items ahead for each."""
    remaining = iter(items)
    first = list(islice(remaining, 2))
    if len(first) < 2:
        yield from map(function, first)
        return
    workers = usable_cores()
    pending: deque[Future[Result]] = deque()
    with worker_pool() as pool:
        for item in chain(first, remaining):
            pending.append(pool.submit(function, item))
            if len(pending) > ahead * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
