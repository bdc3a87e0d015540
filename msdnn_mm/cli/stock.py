"""Handing over to MMPretrain's own train and test scripts."""

import runpy
import sys
from importlib import import_module

from msdnn_mm.compat import stock_tool
from msdnn_mm.locations import find_config


def run_stock(tool: str, arguments: list[str]) -> None:
    """Run ``train`` or ``test`` with its stock flags. The config may be a shipped one's name."""
    arguments = list(arguments)
    # A distributed launcher puts its --local-rank=N before the config.
    first = next((i for i, word in enumerate(arguments) if not word.startswith("--local")), None)
    if first is not None and not arguments[first].startswith("-"):
        arguments[first] = str(find_config(arguments[first]))
    script = stock_tool(f"{tool}.py")
    import_module("msdnn_mm.plugin")
    sys.argv = [f"msdnn {tool}", *arguments]
    runpy.run_path(str(script))["main"]()
