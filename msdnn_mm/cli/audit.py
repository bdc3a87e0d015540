"""``msdnn audit``."""

import argparse
from importlib import import_module
from pathlib import Path

from msdnn_mm.cli.configs import add_config_options, load_config
from msdnn_mm.datasets.locate import read_located
from msdnn_mm.datasets.records import Record, read_list
from msdnn_mm.evaluation.audit import Finding, audit
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import csv_bytes, printable, write_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="+", metavar="SOURCE", help="a config, or two or more lists"
    )
    parser.add_argument("--out", type=Path, help="write the findings to this CSV, not the screen")
    parser.add_argument("--overwrite", action="store_true", help="replace that file")
    add_config_options(parser)


def run(options: argparse.Namespace) -> int:
    paths = [Path(source) for source in options.sources]
    if len(paths) > 1:
        # Identity is scored from the earlier list, and a shell's * puts test before train.
        paths.sort(key=lambda path: "train" not in path.name.lower())
        if len(set(paths)) < len(paths):
            raise InputError("A list is named twice. Name each once.")
        is_unique = len({path.stem for path in paths}) == len(paths)
        splits = {path.stem if is_unique else str(path): _read(path) for path in paths}
    elif paths[0].suffix.lower() in (".csv", ".tsv", ".txt"):
        raise InputError(f"{paths[0]} is one list. Give two or more, or a config.")
    else:
        config = load_config(options.sources[0], options.cfg_options)
        splits = import_module("msdnn_mm.engine.data").list_from_config(config)
        if len(splits) < 2:
            raise InputError(f"{paths[0]} has fewer than two age datasets to compare.")
    result = audit(splits)
    if options.out:
        content = csv_bytes([Finding._fields, *result.findings])
        write_results({options.out: content}, paths, options.overwrite)
    else:
        for finding in result.findings:
            print("{}: [{}] {}  [{}] {}  {}".format(*map(printable, finding)).rstrip())
    print(*result.summary, sep="\n")
    return int(result.leaks)


def _read(path: Path) -> list[Record]:
    located = read_located(path)
    return (located if located.records else read_list(path)).checked()
