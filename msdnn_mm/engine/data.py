"""Building a config's datasets together, so that they are framed alike and checked at once."""

from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

from mmpretrain.registry import DATASETS

from msdnn_mm.datasets.base import AgeDataset
from msdnn_mm.errors import InputError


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
    for split, loader in loaders.items():
        for holder, key in dataset_slots(loader):
            dataset = DATASETS.build({**defaults, **holder[key], "lazy_init": True, **forced})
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
