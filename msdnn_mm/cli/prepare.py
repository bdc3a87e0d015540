"""``msdnn prepare``."""

import argparse
from importlib import import_module

from msdnn_mm.cli.configs import add_config_options, load_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or a shipped config's name")
    add_config_options(parser)


def run(options: argparse.Namespace) -> int:
    config = load_config(options.config, options.cfg_options)
    for datasets in import_module("msdnn_mm.engine.data").build_from_config(config).values():
        for dataset in datasets:
            for path in dataset.faceless:
                print(f"no face found, kept as a centre crop: {path}")
    return 0
