"""``msdnn prepare``."""

import argparse

from msdnn_mm.cli.configs import add_config_options
from msdnn_mm.utils.files import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or a shipped config's name")
    add_config_options(parser)


def run(options: argparse.Namespace) -> int:
    # These import MMEngine, which --help should not wait for.
    from msdnn_mm.engine.configs import load_config
    from msdnn_mm.engine.finetuning import training_data

    config = load_config(options.config, options.cfg_options, with_plugin=False)
    for part in training_data(config).plan.all_parts():
        print(printable(part.summary()))
        for path in part.faceless:
            print(f"no face found, kept as a centre crop: {printable(path)}")
        for path in part.crowded:
            print(f"several faces, the large central one taken: {printable(path)}")
    return 0
