"""A run's data as the datasets that MMEngine's loaders take."""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import DataLoader

from msdnn_mm.compat.datasets import make_balanceable
from msdnn_mm.compat.memory import paused_collector
from msdnn_mm.datasets.dataset import served_files
from msdnn_mm.datasets.plan import Part
from msdnn_mm.datasets.sampler import BalancedSampler
from msdnn_mm.engine.data import RunData
from msdnn_mm.engine.sources import dataset_registry, dataset_slots
from msdnn_mm.models.heads.prior import SourceAges
from msdnn_mm.utils.errors import InputError


@dataclass(frozen=True)
class Loader:
    """A loader's config with its dataset built.

    Attributes:
        config: What MMEngine takes.
        parts: The images that it serves, after any subsets.
        has_strangers: Whether it also serves a dataset that is not ours.
    """

    config: Any
    parts: Sequence[Part]
    has_strangers: bool


@paused_collector()
def build_loader(data: RunData, name: str) -> Loader:
    """One loader, ready for MMEngine. One with none of our datasets is left as it is."""
    parts = data.plan.parts[name]
    if not parts:
        return Loader(data.loaders[name], [], has_strangers=bool(data.loaders[name]))
    config = copy.deepcopy(data.loaders[name])
    slots = list(dataset_slots(config))
    for (holder, key), selection in zip(slots, data.selections[name], strict=True):
        own = [part for part in parts if part.selection is selection]
        holder[key] = dataset_registry().build({**holder[key], "parts": own, "lazy_init": False})
    if isinstance(config["dataset"], Mapping):
        make_balanceable(config["dataset"])
        config["dataset"] = dataset_registry().build(config["dataset"])
    if (
        "sampler" in config
        and name == "train"
        and any(part.source.weight_of(part.set_name) != 1 for part in parts)
    ):
        config["sampler"] = _weighing(config["sampler"])
    files = served_files(config["dataset"])
    served = [part.only(files[part.name]) for part in parts if part.name in files]
    return Loader(config, served, has_strangers=None in files)


def ages_as_drawn(loader: DataLoader) -> dict[str, SourceAges]:
    """Each source's ages in a built training loader, with how often its sampler draws each."""
    dataset: Any = loader.dataset
    sampler = getattr(loader.batch_sampler, "sampler", None)
    draws = sampler.due.tolist() if isinstance(sampler, BalancedSampler) else [1] * len(dataset)
    rows = defaultdict(list)
    for index, times in enumerate(draws):
        entry = dataset.get_data_info(index)
        rows[entry["source"]].append((entry["gt_age"], times))
    return {name: SourceAges(*torch.tensor(pairs).float().T) for name, pairs in rows.items()}


def _weighing(sampler: Mapping[str, Any]) -> Mapping[str, Any]:
    kind = getattr(sampler["type"], "__name__", sampler["type"])
    if kind not in ("DefaultSampler", "BalancedSampler"):
        raise InputError(f"{kind} would ignore the sources' weights. Use BalancedSampler.")
    return {**sampler, "type": "BalancedSampler"}
