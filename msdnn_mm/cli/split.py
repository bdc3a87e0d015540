"""``msdnn split``."""

import argparse
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from statistics import mean

from msdnn_mm.cli.configs import add_column_options
from msdnn_mm.datasets.lists import as_listing, list_as_csv, read_tables
from msdnn_mm.datasets.locate import locate
from msdnn_mm.datasets.records import Listing
from msdnn_mm.datasets.splits import DEFAULT_SHARES, Folds, split_listing
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import check_outputs, write_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "tables", nargs="+", type=Path, metavar="TABLE", help="path,age lists to pool"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--shares",
        nargs=3,
        type=float,
        default=list(DEFAULT_SHARES.values()),
        metavar=("TRAIN", "VAL", "TEST"),
        help="default: 70 10 20",
    )
    kind.add_argument("--folds", type=int, help="write this many folds, each in a folder")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--overwrite", action="store_true", help="replace earlier lists")
    add_column_options(parser)


def run(options: argparse.Namespace) -> int:
    if not all(0 < share < float("inf") for share in options.shares):
        raise InputError("Each share must be a positive number.")
    if options.folds is not None and options.folds < 2:
        raise InputError("There must be 2 folds or more.")
    if not 0 <= options.seed < 2**32:
        raise InputError("The seed is a whole number from 0 to 4294967295.")
    whole = Listing([], protocol=", ".join(map(str, options.tables)))
    for table in read_tables(options.tables, options.person_column, options.age_column):
        listing = locate(as_listing(table), table.path.parent)
        whole.records += listing.records
        whole.problems += listing.problems
    if options.folds:
        folds = Folds(whole, options.folds, options.seed)
        lists = {
            options.out / f"fold_{number}" / f"{name}.csv": records
            for number in range(folds.count)
            for name, records in folds.split(number).items()
        }
    else:
        shares = {
            name: share / sum(options.shares)
            for name, share in zip(DEFAULT_SHARES, options.shares, strict=True)
        }
        parts = split_listing(whole, shares, options.seed)
        lists = {options.out / f"{name}.csv": part.records for name, part in parts.items()}
    files = {path: list_as_csv(path.parent, records) for path, records in lists.items()}
    stale = _other_folds(options.out, files) if options.folds else []
    check_outputs(stale, options.tables, options.overwrite)
    write_results(files, options.tables, options.overwrite)
    for path in stale:
        path.unlink()
        with suppress(OSError):  # It holds another list still, or something that is not ours.
            path.parent.rmdir()
    listed = sum(map(len, lists.values())) // (options.folds or 1)
    if repeats := len(whole.records) - listed:
        print(f"{repeats} rows repeat a picture, which is listed once.")
    for path, records in lists.items():
        people = len({record.person for record in records} - {""})
        age = mean(record.age for record in records)
        print(f"{path}: {len(records)} images, {people} known people, mean age {age:.1f}")
    return 0


def _other_folds(out: Path, new: Container[Path]) -> list[Path]:
    """Lists of an earlier, larger number of folds, which would overlap the new ones."""
    found = (path for name in DEFAULT_SHARES for path in out.glob(f"fold_*/{name}.csv"))
    return [path for path in found if path.parent.name[5:].isdecimal() and path not in new]
