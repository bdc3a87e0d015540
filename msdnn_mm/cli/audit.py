"""``msdnn audit``."""

import argparse
from pathlib import Path

from msdnn_mm.cli.configs import add_column_options, add_config_options
from msdnn_mm.datasets.lists import read_tables
from msdnn_mm.datasets.records import Record
from msdnn_mm.datasets.tables import TEXT_SUFFIXES, WORKBOOK_SUFFIXES
from msdnn_mm.evaluation.audit import Finding, audit, naming_people_of, records_to_audit
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import csv_bytes, printable, write_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="+", metavar="SOURCE", help="a config, or two or more lists"
    )
    parser.add_argument("--out", type=Path, help="write the findings to this CSV, not the screen")
    parser.add_argument("--overwrite", action="store_true", help="replace that file")
    add_column_options(parser)
    add_config_options(parser)


def run(options: argparse.Namespace) -> int:
    paths = [Path(source) for source in options.sources]
    if len(paths) > 1:
        # Identity is scored from the earlier list, and a shell's * puts test before train.
        paths.sort(key=lambda path: "train" not in path.name.lower())
        if len(set(paths)) < len(paths):
            raise InputError("A list is named twice. Name each once.")
        is_unique = len({path.stem for path in paths}) == len(paths)
        tables = read_tables(paths, options.person_column, options.age_column)
        splits = {t.path.stem if is_unique else str(t.path): records_to_audit(t) for t in tables}
    elif paths[0].suffix.lower() in (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, ".txt"):
        raise InputError(f"{paths[0]} is one list. Give two or more, or a config.")
    else:
        splits = _splits_of_config(options)
        if len(splits) < 2:
            raise InputError(f"{paths[0]} has fewer than two age datasets to compare.")
    result = audit(splits)
    if options.out:
        content = csv_bytes([Finding._fields, *result.findings])
        write_results({options.out: content}, paths, options.overwrite)
    else:
        for finding in result.findings:
            print("{}: [{}] {}  [{}] {}  {}".format(*map(printable, finding)).rstrip())
    print(*map(printable, result.summary), sep="\n")
    return int(result.leaks)


def _splits_of_config(options: argparse.Namespace) -> dict[str, list[Record]]:
    # These import MMEngine, which lists alone do not need.
    from msdnn_mm.engine.configs import load_config
    from msdnn_mm.engine.data import RunData

    config = load_config(options.sources[0], options.cfg_options, with_plugin=False)
    plan = RunData.of_config(config).plan
    return {
        split: [r for part in parts for r in naming_people_of(part.people_of, part.records)]
        for split, parts in plan.parts.items()
        if parts
    }
