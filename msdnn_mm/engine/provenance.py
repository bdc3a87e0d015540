"""Describing a run: its recipe, its data, and the models that it descends from."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.logging import print_log

from msdnn_mm.datasets.plan import Part
from msdnn_mm.engine.configs import pretrained_files
from msdnn_mm.engine.loaders import Loader
from msdnn_mm.engine.sources import dataset_slots
from msdnn_mm.evaluation.leaks import check_leak, list_fingerprint, remember
from msdnn_mm.evaluation.overlap import Overlap
from msdnn_mm.evaluation.recall import recalled
from msdnn_mm.faces.framing import Framing
from msdnn_mm.formats.provenance import Provenance
from msdnn_mm.utils.files import digest, printable
from msdnn_mm.weights.mm_loaders import open_source
from msdnn_mm.weights.model_file import ModelFile
from msdnn_mm.weights.rebuild import as_plain_data

_RECIPE = (
    "model",
    "train_dataloader",
    "train_cfg",
    "optim_wrapper",
    "param_scheduler",
    "data",
    "custom_hooks",
)
_SHAPE_KEEPING = ("PackInputs", "LoadImageFromFile", "AlignFace")


def recipe_digest(config: Config) -> str:
    """Equal for runs that are repeats of one another: all but the seed and the fold is the same."""
    recipe = as_plain_data({key: config.get(key) for key in _RECIPE})
    (recipe["data"] or {}).pop("fold", None)
    return digest([recipe, repr(config.model.get("backbone", {}).get("pretrained"))])


def own_provenance(config: Config, seed: int, loaders: Mapping[str, Loader]) -> Provenance:
    """What a run itself adds to its weights' history."""
    train = [record for part in loaders["train"].parts for record in part.records]
    ages, gaps = [record.age for record in train], []
    for role in ("train", "val"):
        if loaders[role].has_strangers:
            gaps.append(f"its {role} loader had a dataset that is not one of msdnn_mm's")
    return Provenance(
        name=config.get("name") or Path(config.filename or "model").stem,
        config=Path(config.filename or "").name,
        recipe=recipe_digest(config),
        seed=seed,
        fingerprint=list_fingerprint(train),
        age_range=(min(ages), max(ages)),
        sets=tuple(remember(p, role) for role in ("train", "val") for p in loaders[role].parts),
        gaps=tuple(gaps),
    )


def provenance_of(file: ModelFile, parts: Sequence[Part]) -> Provenance:
    """A model file's provenance, with what its folder and the data at hand can add to it."""
    return recalled(file.provenance, file.work_dir.lists, parts)


def log_leaks(parts: Mapping[str, Sequence[Part]], history: Provenance) -> None:
    """Say, before training, what each held-out part shares with the run and its ancestors."""
    trained = [seen for seen in history.lineage if seen.role == "train"]
    for name, against in (("val", trained), ("test", history.lineage)):
        for part in parts[name]:
            log_overlap(part, check_leak(part, against, history.gaps))


def log_overlap(part: Part, overlap: Overlap) -> None:
    level = logging.WARNING if overlap.leaks or overlap.unchecked else logging.INFO
    print_log(printable(f"{part.name} {part.selection.split}: {overlap}"), "current", level)


def repeatable_framing(loaders: Mapping[str, Any], train: Sequence[Part]) -> Framing | None:
    """The run's framing, unless a held-out pipeline reshapes its crops as prediction cannot."""
    datasets = (h[key] for name in ("val", "test") for h, key in dataset_slots(loaders[name]))
    steps = (step for settings in datasets for step in settings.get("pipeline") or ())
    kinds = (step["type"] if isinstance(step, Mapping) else type(step) for step in steps)
    names = (getattr(kind, "__name__", kind).rpartition(".")[2] for kind in kinds)
    return train[0].framing if all(name in _SHAPE_KEEPING for name in names) else None


def teachers(hooks: Iterable[Any]) -> list[ModelFile]:
    """The models that a run's hooks learn from."""
    names = (getattr(hook, "teacher", None) for hook in hooks)
    return [open_source(name) for name in names if isinstance(name, str | Path)]


def pretrained_parents(model: Any) -> list[ModelFile]:
    """Our own models that a model's config takes weights from. Public weights describe nothing."""
    return [file for file in map(open_source, pretrained_files(model)) if file.description]
