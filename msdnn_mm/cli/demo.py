"""``msdnn demo``."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from matplotlib.cbook import get_sample_data

from msdnn_mm.datasets.synthetic import write_synthetic_set


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none, and leaves nothing behind."""


def run(options: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory() as folder:
        data, work = Path(folder, "synthetic"), str(Path(folder, "run"))
        print("Drawing synthetic faces: cartoons, on which an error says nothing about real ones.")
        write_synthetic_set(data, {"train": 1000, "val": 150, "test": 200})
        environment = os.environ | {"MSDNN_DATA": str(data), "MSDNN_CACHE": f"{folder}/cache"}
        quiet = ["--work-dir", work, "--cfg-options", "log_level=ERROR"]
        photo = str(get_sample_data("grace_hopper.jpg", asfileobj=False))
        for title, command in {
            "Training a small model from scratch": ["train", "demo_synthetic", *quiet],
            "Testing it": ["test", "demo_synthetic", work, *quiet],
            "Its error on the synthetic test faces": ["leaderboard", work],
            "The shipped model on a real photo, of Grace Hopper": ["predict", photo],
        }.items():
            print(f"\n== {title}: msdnn {command[0]}", flush=True)
            done = subprocess.run([sys.executable, "-m", "msdnn_mm", *command], env=environment)
            if done.returncode:
                return done.returncode
    return 0
