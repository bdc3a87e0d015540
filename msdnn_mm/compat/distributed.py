"""Distributed runs: without a GPU, and with nodes that are ready at different times."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from mmengine.dist import is_distributed
from torch import distributed

_LONGEST_PREPARATION = timedelta(days=2)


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
    distributed.init_process_group("gloo")


@contextmanager
def waiting_for_every_rank() -> Iterator[None]:
    """Wait at the end for the slowest rank, which may still be cropping faces.

    NCCL would give up after ten minutes. This group waits for days, yet sees a rank die at once.
    """
    if not is_distributed():
        yield
        return
    group: Any = distributed.new_group(backend="gloo", timeout=_LONGEST_PREPARATION)
    yield
    distributed.barrier(group)
    distributed.destroy_process_group(group)
