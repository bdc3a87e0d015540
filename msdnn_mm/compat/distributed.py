"""Distributed runs without a GPU."""

import os
import subprocess
from importlib import import_module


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
    import_module("torch.distributed").init_process_group("gloo")
