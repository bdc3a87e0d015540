"""Reading a config outside the stock scripts."""

import argparse
from collections.abc import Sequence

from mmengine.config import Config, DictAction
from mmengine.registry import init_default_scope

from msdnn_mm.locations import find_config


def load_config(name: str, overrides: Sequence[str] = ()) -> Config:
    """A config file or shipped config, with overrides read as the stock scripts read them."""
    parser = argparse.ArgumentParser("--cfg-options")
    parser.add_argument("options", nargs="*", action=DictAction)
    config = Config.fromfile(find_config(name))
    config.merge_from_dict(parser.parse_args(overrides).options)
    init_default_scope("mmpretrain")
    return config
