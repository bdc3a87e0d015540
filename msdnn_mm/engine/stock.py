"""Handing over to MMPretrain's own train and test scripts."""

import argparse
import os
import runpy
import sys
from importlib import import_module
from pathlib import Path

from msdnn_mm.compat.imports import stock_tool
from msdnn_mm.formats.work_dir import WorkDir
from msdnn_mm.locations import find_config
from msdnn_mm.utils.processes import exit_with_parent


def run_stock(tool: str, arguments: list[str]) -> None:
    """Run ``train`` or ``test`` with its stock flags. The config may be a shipped one's name."""
    arguments = list(arguments)
    # A distributed launcher puts its --local-rank=N before the config.
    first = next((i for i, word in enumerate(arguments) if not word.startswith("--local")), None)
    if first is not None and not arguments[first].startswith("-"):
        arguments[first] = str(find_config(arguments[first]))
    exit_with_parent()
    script = stock_tool(f"{tool}.py")
    import_module("msdnn_mm.plugin")
    sys.argv = [f"msdnn {tool}", *arguments]
    stock = runpy.run_path(str(script))
    if tool == "test":
        sys.argv += _into_the_runs_folder(stock["parse_args"]())
    stock["main"]()


def _into_the_runs_folder(options: argparse.Namespace) -> list[str]:
    """The flag that saves a test's predictions with the run, where the leaderboard looks."""
    named = Path(options.checkpoint).expanduser()
    folder = WorkDir(named if named.is_dir() else named.parent)
    is_a_run = named.is_dir() or named in folder.checkpoints()
    if options.work_dir or not (is_a_run and os.access(folder.path, os.W_OK)):
        return []
    return [f"--work-dir={folder.path}"]
