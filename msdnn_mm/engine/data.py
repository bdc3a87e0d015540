"""Building a config's datasets together, so that they are framed alike and checked at once."""

import copy
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from dataclasses import asdict
from typing import Any

from mmengine.config import Config
from mmengine.registry import DATASETS as ROOT_DATASETS
from mmpretrain.registry import DATASETS

from msdnn_mm.datasets.base import SPLITS, AgeDataset
from msdnn_mm.datasets.records import Record
from msdnn_mm.formats.description import Description
from msdnn_mm.utils.errors import InputError

# The settings that find a dataset's images again. None of them can name code.
_STORED = ("split", "ann_file", "lists", "table", "protocol", "cropped", "age_range", "split_seed")


def dataset_slots(holder: Any) -> Iterator[tuple[Any, Any]]:
    """Each (container, key) that holds the config of one of our datasets, inside wrappers too."""
    if isinstance(holder, Mapping):
        keys: Any = [key for key in ("dataset", "datasets") if key in holder]
    else:
        keys = range(len(holder)) if isinstance(holder, list) else ()
    for key in keys:
        kind = holder[key].get("type") if isinstance(holder[key], Mapping) else None
        kind = DATASETS.get(kind) if isinstance(kind, str) else kind
        if isinstance(kind, type) and issubclass(kind, AgeDataset):
            yield holder, key
        else:
            yield from dataset_slots(holder[key])


def build_datasets(
    loaders: Mapping[str, MutableMapping | None],
    defaults: Mapping[str, Any],
    template: Any = None,
    **forced: Any,
) -> dict[str, list[AgeDataset]]:
    """Replace the dataset configs in ``loaders`` with datasets, and return those by split.

    Args:
        loaders: Data loader configs by split, training first.
        defaults: Settings for every dataset that does not give its own.
        template: The framing to keep, where raw photos have none set.
        **forced: Settings that override every dataset's own.
    """
    built: dict[str, list[AgeDataset]] = {split: [] for split in loaders}
    problems: list[str] = []
    shared_work: dict[tuple, Any] = {}
    for split, loader in loaders.items():
        for holder, key in dataset_slots(loader):
            settings = {**defaults, **holder[key], **forced}
            dataset = DATASETS.build(settings | {"lazy_init": True})
            dataset.shared_work = shared_work
            dataset.settings = {name: settings[name] for name in _STORED if name in settings}
            dataset.settings |= {
                "type": type(dataset).__name__,
                "data_root": str(dataset.root.absolute()),
            }
            is_first = not any(built.values())
            has_own = dataset.cropped or dataset.margin is not None or dataset.template
            if template and not (is_first and has_own and split == "train"):
                dataset.template = template
            try:
                dataset.full_init()
            except InputError as error:
                problems.append(str(error))
                continue
            template = dataset.metainfo.get("framing", {}).get("template")
            built[split].append(dataset)
            holder[key] = dataset
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))
    return built


def build_from_config(
    config: Config, splits: Sequence[str] = SPLITS, **forced: Any
) -> dict[str, list[AgeDataset]]:
    """A config's datasets, without a runner."""
    loaders = {split: copy.deepcopy(config.get(f"{split}_dataloader")) for split in splits}
    return build_datasets(loaders, config.get("data", {}), **forced)


def rebuild_datasets(
    described: Description, config: Config | None
) -> tuple[AgeDataset, AgeDataset]:
    """A model's training and validation crops: the config's, or those that it remembers."""
    assert described.framing
    if config is None:
        config = Config()
        for split, settings in described.training.get("datasets", {}).items():
            if settings["type"] in ROOT_DATASETS.module_dict:
                safe = {
                    name: settings[name]
                    for name in (*_STORED, "type", "data_root")
                    if name in settings
                }
                config[f"{split}_dataloader"] = {"dataset": safe}
    built = build_from_config(
        config, ("train", "val"), **asdict(described.framing), pipeline=[], cache=True
    )
    if not all(built.values()):
        raise InputError("This needs the training and validation images. Name them with --config.")
    return built["train"][0], built["val"][0]


def list_from_config(config: Config) -> dict[str, list[Record]]:
    """The records of a config's splits, without cropping any image."""
    listed: dict[str, list[Record]] = {}
    shared_work: dict[tuple, Any] = {}
    for split in SPLITS:
        for holder, key in dataset_slots(config.get(f"{split}_dataloader")):
            dataset = DATASETS.build({**config.get("data", {}), **holder[key], "lazy_init": True})
            dataset.shared_work = shared_work
            listed.setdefault(split, []).extend(dataset.listing().checked())
    return listed
