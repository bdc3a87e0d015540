"""From a config's ``data`` to the settings of each dataset in its loaders."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any

from msdnn_mm.datasets.kinds import SOURCES
from msdnn_mm.datasets.plan import DONE_BY_THE_CACHE, Selection
from msdnn_mm.datasets.source import Source
from msdnn_mm.utils.errors import InputError

_PLACES = ("data_root", "folder", "ann_file", "lists", "table")
_FOR_MM_TOOLS = [{"type": kind} for kind in (*DONE_BY_THE_CACHE, "PackInputs")]
_WRAPPERS = ("ConcatDataset", "RepeatDataset", "ClassBalancedDataset")


def dataset_registry() -> Any:
    """MMPretrain's datasets with ours. The first call takes seconds, as it imports torch."""
    import_module("msdnn_mm.plugin")
    return import_module("mmpretrain.registry").DATASETS


def source_class(settings: Any) -> type[Source] | None:
    """The kind of source that a dataset config names, if it is one of ours."""
    kind = settings.get("type") if isinstance(settings, Mapping) else None
    if kind is None or kind in _WRAPPERS or kind in SOURCES:
        return SOURCES.get(kind or "")
    return getattr(dataset_registry().get(kind) if isinstance(kind, str) else kind, "SOURCE", None)


def selection_of(settings: Mapping[str, Any]) -> Selection:
    """What a dataset's config asks for. The dataset is built only where its class has a say."""
    own = dict(settings)
    if source := SOURCES.get(kind := own.pop("type")):
        known = {"split", "size", "cache", *(field.name for field in fields(source))}
        if own.keys() <= known:
            return Selection.of(kind, source, **own)
    return dataset_registry().build({**settings, "lazy_init": True}).selection


def dataset_slots(holder: Any) -> Iterator[tuple[Any, Any]]:
    """Each (container, key) that holds the config of one of our datasets, inside wrappers too."""
    if isinstance(holder, Mapping):
        keys: Any = [key for key in ("dataset", "datasets") if key in holder]
    else:
        keys = range(len(holder)) if isinstance(holder, list) else ()
    for key in keys:
        if source_class(holder[key]):
            yield holder, key
        else:
            yield from dataset_slots(holder[key])


def count_datasets(holder: Mapping[str, Any]) -> int:
    """How many datasets of any kind are in a loader's config, apart from the wrappers."""
    inner = [holder["dataset"]] if "dataset" in holder else holder.get("datasets", ())
    return sum(count_datasets(each) if isinstance(each, Mapping) else 1 for each in inner) or 1


def spelled_out(loader: Any, data: Mapping[str, Any]) -> Any:
    """A copy of a loader's config in which each of our datasets has all its settings.

    With ``data.sources``, a dataset that names no set of its own becomes one for each source.
    """
    if not any(dataset_slots(loader)):
        return loader
    loader, defaults = copy.deepcopy(loader), dict(data)
    sources = defaults.pop("sources", None)
    for holder, key in list(dataset_slots(loader)):
        own = holder[key]
        if own.get("pipeline") == _FOR_MM_TOOLS and own.get("cache", data.get("cache", True)):
            del own["pipeline"]  # The cache has done all that but the packing, which is slow.
        is_table = getattr(own["type"], "__name__", own["type"]).rpartition(".")[2] == "AgeCSV"
        is_blank = is_table and not any(own.get(name) for name in _PLACES)
        if sources and is_blank:
            holder[key] = {"type": "ConcatDataset", "datasets": _each(sources, {**defaults, **own})}
        elif sources and own.get("split", "train") == "train" and not own.get("ann_file"):
            raise InputError(
                "The config has data.sources, but its training loader names a set of its own. "
                "Inherit a config for any table, such as msdnn_fast_csv.py."
            )
        else:
            holder[key] = {**defaults, **own}
    return loader


def _each(sources: Any, common: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The dataset config of each source that has the split."""
    if not isinstance(sources, Mapping):
        raise InputError("data.sources gives each source's settings by its name, as a dict.")
    split, configs = common.get("split", "train"), []
    for name, own in sources.items():
        if own is None:  # So that a child config can leave out a source that it inherits.
            continue
        settings = {**common, "name": name, "folder": name, **own}
        if not (kind := source_class(settings)):
            raise InputError(f"data.sources.{name}: {settings['type']!r} is not an age dataset.")
        if common.get("data_root") and not own.get("data_root"):
            settings["data_root"] = str(Path(common["data_root"], settings["folder"]))
        splits = settings.pop("splits", kind.SPLITS)
        if split in ([splits] if isinstance(splits, str) else splits):
            configs.append(settings)
    if not configs:
        raise InputError(f"No source in data.sources has the split {split!r}.")
    return configs
