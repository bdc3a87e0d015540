"""``msdnn grid``."""

import argparse
from pathlib import Path

from msdnn_mm.cli.configs import add_config_options
from msdnn_mm.cli.leaderboard import publish
from msdnn_mm.locations import find_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("grid", help="a grid's YAML file, or a shipped grid's name")
    parser.add_argument(
        "--work-dir", type=Path, default=Path("work_dirs"), help="default: work_dirs"
    )
    parser.add_argument("--processes", type=int, default=1, help="for each run, one to a GPU")
    add_config_options(parser)


def run(options: argparse.Namespace) -> int:
    # These import torch, which --help should not wait for.
    from msdnn_mm.engine.grid import Grid
    from msdnn_mm.engine.grid_file import read_grid

    path = find_config(options.grid, ".yaml")
    grid = Grid(read_grid(path, options.cfg_options), options.work_dir, options.processes)
    for message in grid.run():
        print(message, flush=True)
    publish(grid.results, options.work_dir / "leaderboards" / path.stem, overwrite=True)
    return 0
