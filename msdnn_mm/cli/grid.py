"""``msdnn grid``."""

import argparse
from pathlib import Path

from msdnn_mm.cli.configs import add_config_options
from msdnn_mm.cli.leaderboard import publish
from msdnn_mm.engine.grid import read_grid, run_grid
from msdnn_mm.locations import find_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("grid", help="a grid's YAML file, or a shipped grid's name")
    parser.add_argument(
        "--work-dir", type=Path, default=Path("work_dirs"), help="default: work_dirs"
    )
    parser.add_argument("--processes", type=int, default=1, help="for each run, one to a GPU")
    add_config_options(parser)


def run(options: argparse.Namespace) -> int:
    path = find_config(options.grid, ".yaml")
    jobs = read_grid(path, options.cfg_options)
    for message in run_grid(jobs, options.work_dir, options.processes):
        print(message, flush=True)
    folders = [job.folder(options.work_dir) for job in jobs]
    publish(folders, options.work_dir / "leaderboards" / path.stem, overwrite=True)
    return 0
