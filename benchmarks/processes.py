"""Running a whole process, and measuring it."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from msdnn_mm.utils.hardware import processor_name
from msdnn_mm.utils.parallel import usable_cores

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Measured:
    """Wall seconds, and the peak memory in GB of the process and its workers, less mapped files."""

    seconds: float
    gigabytes: float


def measure(*arguments: object, log: Path, **environment: object) -> Measured:
    """Run Python with ``arguments``, writing its output to ``log``."""
    command = [sys.executable, *map(str, arguments)]
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    start, peak = time.perf_counter(), 0
    with log.open("w") as stream:
        process = psutil.Popen(command, env=variables, stdout=stream, stderr=stream)
        while process.poll() is None:
            with suppress(psutil.Error):
                usage = [p.memory_info() for p in (process, *process.children(recursive=True))]
                peak = max(peak, sum(u.rss - getattr(u, "shared", 0) for u in usage))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.2)
    if process.returncode:
        raise subprocess.SubprocessError(f"{command} failed:\n{log.read_text()[-2000:]}")
    return Measured(time.perf_counter() - start, peak / 1e9)


def last_logged(work_dir: Path, key: str) -> float:
    """The last value that a training run logged."""
    lines = max(work_dir.glob("*/vis_data/scalars.json")).read_text().splitlines()
    return [row[key] for row in map(json.loads, lines) if key in row][-1]


def hardware() -> str:
    import torch

    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    vectors = torch.backends.cpu.get_cpu_capability()
    return (
        f"{processor_name()} ({vectors}), {usable_cores()} cores, {gpu}, torch {torch.__version__}"
    )
