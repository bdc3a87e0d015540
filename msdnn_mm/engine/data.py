"""A config's loaders and the one plan behind them. It needs no torch."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mmengine.config import Config

from msdnn_mm.compat.memory import paused_collector
from msdnn_mm.datasets.plan import DataPlan, Selection
from msdnn_mm.datasets.source import SPLITS, Source
from msdnn_mm.engine.sources import count_datasets, dataset_slots, selection_of, spelled_out
from msdnn_mm.faces.framing import Template
from msdnn_mm.utils.errors import InputError

# Datasets that differ in these alone are splits or views of one source.
_NOT_OF_THE_SOURCE = ("split", "size", "cache", "pipeline", "indices", "test_mode")


@dataclass(frozen=True)
class RunData:
    """Some of a config's loaders, with their lists read and checked together.

    Attributes:
        loaders: Their configs by name, training first, with every setting spelled out.
        selections: What each of their datasets asks for, in the order of the config.
        plan: The parts that answer those.
    """

    loaders: Mapping[str, Any]
    selections: Mapping[str, Sequence[Selection]]
    plan: DataPlan

    @classmethod
    def listed(
        cls, loaders: Mapping[str, Any], data: Mapping[str, Any], **forced: Any
    ) -> "RunData":
        """Read the lists of ``loaders``.

        Args:
            loaders: Data loader configs by name, training first.
            data: Settings for every dataset that does not give its own.
            **forced: Settings that override every dataset's own.
        """
        loaders = {name: spelled_out(loader, data) for name, loader in loaders.items()}
        sources: dict[str, Source] = {}
        selections = {name: _select(loader, forced, sources) for name, loader in loaders.items()}
        with paused_collector():
            return cls(loaders, selections, DataPlan.listed(selections))

    @classmethod
    def of_config(cls, config: Config, names: Sequence[str] = SPLITS, **forced: Any) -> "RunData":
        """The same for a config, without a runner."""
        loaders = {name: config.get(f"{name}_dataloader") for name in names}
        return cls.listed(loaders, config.get("data") or {}, **forced)

    def cropped(self, inherited: Template | None = None, fixed: bool = False) -> "RunData":
        """With the crops in the cache; see :meth:`DataPlan.cropped`."""
        return replace(self, plan=self.plan.cropped(inherited, fixed))

    def serves_plain_crops(self, name: str) -> bool:
        """Whether a loader has our cached crops, with no pipeline, and no other dataset."""
        ours = [holder[key] for holder, key in dataset_slots(self.loaders[name])]
        is_plain = all(s.get("cache", True) and not s.get("pipeline") for s in ours)
        return bool(ours) and is_plain and len(ours) == count_datasets(self.loaders[name])


def _select(loader: Any, forced: Mapping[str, Any], sources: dict[str, Source]) -> list[Selection]:
    """What each dataset in a loader asks for. Equal sources are one, so each list is read once."""
    configs = [holder[key] for holder, key in dataset_slots(loader)]
    for settings in configs:
        settings.update(forced)
    if len(configs) > 1:
        _name_side_by_side(configs)
    selections = []
    for settings in configs:
        selection = selection_of(settings)
        key = repr(sorted(item for item in settings.items() if item[0] not in _NOT_OF_THE_SOURCE))
        selections.append(replace(selection, source=sources.setdefault(key, selection.source)))
    if len({selection.size for selection in selections}) > 1:
        raise InputError("The sources of one loader differ in size or cache. Set those in data.")
    return selections


def _name_side_by_side(configs: Sequence[dict[str, Any]]) -> None:
    """Folders that a user lists side by side are sources, each with its own name and people."""
    sources = [selection_of(settings).source for settings in configs]
    names = {source.root.resolve(): source.set_name for source in sources}
    counts = Counter(names.values())
    for settings, source in zip(configs, sources, strict=True):
        if len(names) > 1 and not (source.name or source.FOLDER):
            parent = f"{source.root.resolve().parent.name} " if counts[source.set_name] > 1 else ""
            settings["name"] = parent + source.set_name
