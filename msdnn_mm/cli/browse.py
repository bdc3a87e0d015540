"""``msdnn browse``."""

import argparse
from pathlib import Path

from msdnn_mm.cli.configs import add_config_options
from msdnn_mm.faces.drawing import encode_picture
from msdnn_mm.utils.files import write_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", help="a config file, or a shipped config's name")
    add("--out", type=Path, metavar="DIR", help="default: work_dirs/CONFIG/browse")
    add("--seed", type=int, default=0, help="picks the faces and their augmentation")
    add("--overwrite", action="store_true", help="replace earlier sheets")
    add_config_options(parser)


def run(options: argparse.Namespace) -> int:
    # These import torch, which --help should not wait for.
    from msdnn_mm.engine.browsing import contact_sheets
    from msdnn_mm.engine.configs import load_config

    sheets = contact_sheets(load_config(options.config, options.cfg_options), options.seed % 2**32)
    out = options.out or Path("work_dirs", Path(options.config).stem, "browse")
    files = {out / f"{name}.png": encode_picture(sheet, "PNG") for name, sheet in sheets.items()}
    write_results(files, [], options.overwrite)
    print(*files, sep="\n")
    return 0
