"""Timing a tested model, for the leaderboard."""

import time
from typing import Any

import torch

from msdnn_mm.utils.hardware import processor_name

# A slow model varies little, so it is run less often.
_MOST_RUNS, _ENOUGH_SECONDS = 7, 0.3


@torch.no_grad()
def measure_latency(model: Any, one_face: dict[str, Any]) -> dict[str, Any]:
    """The quickest of a few runs, which other work on the machine disturbs least.

    It uses one thread, so that runs compare whether or not they had the machine to themselves.
    """
    times: list[float] = []
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        while len(times) < _MOST_RUNS and sum(times[1:]) < _ENOUGH_SECONDS:  # The first warms up.
            start = time.perf_counter()
            model.test_step(one_face)
            times.append(time.perf_counter() - start)
    finally:
        torch.set_num_threads(threads)
    on_gpu = next(model.parameters()).is_cuda
    device = torch.cuda.get_device_name() if on_gpu else f"{processor_name()}, 1 thread"
    return {"latency_ms": round(1000 * min(times), 2), "hardware": f"PyTorch, {device}"}
