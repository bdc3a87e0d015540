"""``msdnn stages``."""

import argparse
from pathlib import Path

from msdnn_mm.cli.configs import add_config_options
from msdnn_mm.evaluation.leaderboard.latex import as_latex
from msdnn_mm.evaluation.leaderboard.report import Section, as_text
from msdnn_mm.evaluation.stages import stage_plot
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import check_outputs, csv_bytes, write_results
from msdnn_mm.weights.model_file import ModelFile, find_weights

_KINDS = ("csv", "tex", "png", "pdf", "svg")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", help="a config file, or a shipped config's name, for its data")
    add("checkpoint", help="a checkpoint, work folder or exported model")
    add("--out", type=Path, metavar="DIR", help="write the table and its plot here")
    add("--images", type=int, default=5000, help="training images to fit on; default: 5000")
    add("--overwrite", action="store_true", help="replace an earlier table and plot")
    add_config_options(parser)


def run(options: argparse.Namespace) -> int:
    if options.images < 10:
        raise InputError("--images is 10 or more.")
    weights = find_weights(options.checkpoint)
    paths = {kind: options.out / f"stages.{kind}" for kind in _KINDS} if options.out else {}
    check_outputs(paths.values(), [weights], options.overwrite)
    # These import torch, which --help and the checks above should not wait for.
    from msdnn_mm.engine.configs import load_config
    from msdnn_mm.engine.probing import probe_stages

    config = load_config(options.config, options.cfg_options)
    table = probe_stages(config, ModelFile.open(weights), options.images)
    print(as_text(Section(table.title, [table])))
    if paths:
        contents = stage_plot(table) | {
            "csv": csv_bytes([list(table.columns), *table.rows]),
            "tex": as_latex(Path(options.config).stem, table, "stages").encode(),
        }
        write_results({paths[k]: contents[k] for k in _KINDS}, [weights], options.overwrite)
        print(f"The plot is {paths['png']}")
    return 0
