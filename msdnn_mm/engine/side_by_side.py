"""Running a grid's light jobs one to a core. A small head on saved features cannot use more."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from importlib import import_module
from typing import TypeVar

import torch
from mmengine.config import Config
from mmengine.device import get_device

from msdnn_mm.compat.devices import select_device
from msdnn_mm.datasets.source import SPLITS
from msdnn_mm.engine.configs import load_config, parents_of
from msdnn_mm.engine.grid_file import Job
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import digest

Result = TypeVar("Result")

# Each process holds a gigabyte, and takes as long to start as a job takes to run.
_MOST_PROCESSES, _LEAST_JOBS_EACH = 8, 2


def light_jobs(jobs: Sequence[Job]) -> list[Job]:
    """Those that will find their features saved by the rest, if they are worth sharing out."""
    features: dict[str, str] = {}
    light = []
    for job in jobs:
        if job.name in features:
            light.append(job)
            continue
        config = load_config(str(job.config), job.all_options())
        if not _trains_a_head_on_a_cpu(config):
            return []
        own = digest([_feature_settings(config), job.tests])
        if own in features.values():
            light.append(job)
        features[job.name] = own
    return light if _processes_for(light) > 1 else []


def side_by_side(work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """Like ``map``, in processes of one thread that end with this one."""
    if not jobs:
        return
    pool = ProcessPoolExecutor(_processes_for(jobs), multiprocessing.get_context("spawn"), _start)
    try:
        yield from pool.map(work, jobs)
    except BrokenProcessPool:
        raise InputError(
            "One of the grid's processes was killed, perhaps for want of memory. Run again to go "
            "on. With OMP_NUM_THREADS=1, it takes one job at a time."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _trains_a_head_on_a_cpu(config: Config) -> bool:
    select_device(config.get("device", "auto"))
    is_frozen = config.model.get("backbone", {}).get("type") == "FrozenStages"
    saves_features = is_frozen and bool(config.get("saved_views", 1))
    # A parent model may be another job's result, so such a grid keeps its order.
    return saves_features and get_device() == "cpu" and not parents_of(config)


def _feature_settings(config: Config) -> list[object]:
    backbone = {key: value for key, value in config.model.backbone.items() if key != "out_indices"}
    data = {key: value for key, value in config.get("data", {}).items() if key != "fold"}
    sets = [(config.get(f"{split}_dataloader") or {}).get("dataset") for split in SPLITS]
    return [backbone, data, sets, config.model.get("data_preprocessor"), config.get("saved_views")]


def _processes_for(jobs: Sequence[Job]) -> int:
    return min(torch.get_num_threads(), _MOST_PROCESSES, len(jobs) // _LEAST_JOBS_EACH)


def _start() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C for all.
    torch.set_num_threads(1)
    import_module("msdnn_mm.plugin")
    gc.freeze()  # MM collects garbage for each dataset, which would walk all of torch again.
