"""The config argument that several commands share."""

import argparse
from importlib import import_module
from typing import Any

from msdnn_mm.locations import find_config


def add_config_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cfg-options", nargs="+", default=[], metavar="KEY=VALUE", help="as for msdnn train"
    )


def load_config(name: str, overrides: list[str]) -> Any:
    """A config file or shipped config, with overrides read as the stock scripts read them."""
    path = find_config(name)
    import_module("msdnn_mm.plugin")
    mm = import_module("mmengine.config")
    parser = argparse.ArgumentParser("--cfg-options")
    parser.add_argument("options", nargs="*", action=mm.DictAction)
    config = mm.Config.fromfile(path)
    config.merge_from_dict(parser.parse_args(overrides).options)
    import_module("mmengine.registry").init_default_scope("mmpretrain")
    return config
