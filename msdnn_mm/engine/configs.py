"""Reading a config outside the stock scripts."""

import argparse
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mmengine.config import Config, DictAction
from mmengine.registry import init_default_scope
from mmengine.utils import import_modules_from_strings

from msdnn_mm.locations import find_config

_PLUGIN = "msdnn_mm.plugin"
_MODEL_ZOO = re.compile(r"(?!http)[\w-]+://")


def load_config(name: str, overrides: Sequence[str] = (), with_plugin: bool = True) -> Config:
    """A config file or shipped config, with overrides read as the stock scripts read them.

    Without the plugin, which takes seconds to import, only its data can be used.
    """
    parser = argparse.ArgumentParser("--cfg-options")
    parser.add_argument("options", nargs="*", action=DictAction)
    config = Config.fromfile(find_config(name), import_custom_modules=False)
    custom = dict(config.get("custom_imports") or {})
    if with_plugin or custom.get("imports") not in ([_PLUGIN], ["msdnn_mm"]):
        import_modules_from_strings(_PLUGIN)
        import_modules_from_strings(**{"imports": None, **custom})
    config.merge_from_dict(parser.parse_args(overrides).options)
    init_default_scope("mmpretrain")
    return config


def parents_of(config: Config) -> list[str]:
    """The models that a run starts from, is taught by, or takes some of its weights from."""
    hooks = [*(config.get("default_hooks") or {}).values(), *(config.get("custom_hooks") or ())]
    names = [config.get("finetune_from"), config.get("load_from")]
    names += [hook.get("teacher") for hook in hooks if hook]
    names += pretrained_files(config.model)
    return [str(name) for name in names if name]


def pretrained_files(settings: Any) -> Iterator[str]:
    """The checkpoints that a model's config loads, in any ``init_cfg``."""
    if isinstance(settings, Mapping):
        # The other schemes name MM's and torchvision's own weights.
        if settings.get("type") == "Pretrained" and not _MODEL_ZOO.match(settings["checkpoint"]):
            yield settings["checkpoint"]
        if "backbone" in settings and isinstance(settings.get("pretrained"), str):
            yield settings["pretrained"]
        settings = list(settings.values())
    for item in settings if isinstance(settings, list | tuple) else ():
        yield from pretrained_files(item)
