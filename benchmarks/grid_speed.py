"""A whole grid, against the same runs as separate tools/train.py and tools/test.py processes.

Usage: python benchmarks/grid_speed.py GRID [--every 7] [--work FOLDER] [--cfg-options ...]

Both sides share the cache, so fill it first. The grid's leaderboard stays in the work folder.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from processes import ROOT, hardware, measure

from msdnn_mm.engine.grid import folds_of
from msdnn_mm.engine.grid_file import Job, read_grid
from msdnn_mm.locations import find_config


def seconds_apart(job: Job) -> float:
    with tempfile.TemporaryDirectory() as folder:
        work, log = Path(folder, "run"), Path(folder, "log")
        settings = ["--work-dir", work, "--cfg-options", *job.all_options()]
        steps = [[ROOT / "tools/train.py", job.config, *settings]]
        for extra in job.tests.values():
            steps.append([ROOT / "tools/test.py", job.config, work, *settings, *extra])
        return sum(measure(*step, log=log).seconds for step in steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grid")
    parser.add_argument("--every", type=int, default=1, help="time only every so many runs apart")
    parser.add_argument("--work", type=Path, default=Path("work_dirs/grid_speed"))
    parser.add_argument("--cfg-options", nargs="+", default=[])
    options = parser.parse_args()
    work, extra = options.work, options.cfg_options
    work.mkdir(parents=True)  # A grid that is partly done would seem quick.
    command = ["grid", options.grid, "--work-dir", work, *["--cfg-options"] * bool(extra), *extra]
    grid = measure("-m", "msdnn_mm", *command, log=work / "log")
    jobs = read_grid(find_config(options.grid, ".yaml"), extra)
    runs = [fold for job in jobs for fold in folds_of(job)]
    print(hardware())
    print(f"The grid's {len(runs)} runs took {grid.seconds:.0f} s and {grid.gigabytes:.1f} GB.")
    apart = [seconds_apart(job) for job in runs[:: options.every]]
    together, alone = grid.seconds / len(runs), statistics.mean(apart)
    print(f"That is {together:.1f} s a run. Apart, {len(apart)} of them took {alone:.1f} s each.")
    print(f"The grid takes {together / alone:.2f} of the time.")


if __name__ == "__main__":
    main()
