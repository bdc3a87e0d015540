"""The entry point. It imports a command only when that one is run, so that start-up is quick."""

import argparse
import sys
from importlib import import_module
from typing import NoReturn

from msdnn_mm.utils.console import tolerant_console
from msdnn_mm.utils.errors import InputError, without_huge_input
from msdnn_mm.utils.partials import removing_partials_on_termination

COMMANDS = {
    "predict": "estimate ages in photos and videos",
    "serve": "estimate ages over HTTP, with a page to try it on",
    "train": "train from a config, with MMPretrain's flags",
    "test": "test a checkpoint and save its predictions, with MMPretrain's flags",
    "prepare": "align a config's images ahead of training",
    "browse": "draw sheets of a config's aligned and augmented crops, by source",
    "split": "write splits or folds with nobody on both sides",
    "audit": "find people and pictures that splits share",
    "leaderboard": "compare saved predictions",
    "stages": "show what each stage of a trained model adds",
    "grid": "run configs, seeds and test sets, then the leaderboard",
    "export": "write a checkpoint as one ONNX file",
    "demo": "train on synthetic faces, then estimate an age in a real photo",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_huge_input(message))


def main(arguments: list[str] | None = None) -> NoReturn:
    """Exit with 0, with 1 for findings or failed files, or with 2 for input that cannot be used."""
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = _Parser("msdnn", description="Estimate age from a face.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {
        name: commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        for name, summary in COMMANDS.items()
    }
    name = parser.parse_args(arguments[:1]).command
    try:
        with tolerant_console():
            sys.exit(_run(name, parsers[name], arguments[1:]))
    except (InputError, OSError) as error:
        parser.exit(2, f"msdnn {name}: error: {without_huge_input(str(error))}\n")
    except ModuleNotFoundError as error:
        parser.exit(
            2, f'msdnn {name}: error: {error}. In the checkout, run: pip install ".[train]"\n'
        )
    except KeyboardInterrupt:
        sys.exit(130)


def _run(name: str, parser: argparse.ArgumentParser, arguments: list[str]) -> int:
    if name in ("train", "test"):
        # No signal handler here: it could not run while a rank waits for one that has died.
        import_module("msdnn_mm.engine.stock").run_stock(name, arguments)
        return 0
    command = import_module(f"msdnn_mm.cli.{name}")
    command.add_arguments(parser)
    with removing_partials_on_termination():
        return command.run(parser.parse_args(arguments))
