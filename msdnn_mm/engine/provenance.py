"""Recording what a model was trained on, and whether its test images were kept from it."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.logging import print_log

from msdnn_mm.datasets.base import AgeDataset
from msdnn_mm.datasets.locate import read_located
from msdnn_mm.datasets.records import Record, fingerprint, write_list
from msdnn_mm.evaluation.overlap import Overlap
from msdnn_mm.faces.framing import Framing
from msdnn_mm.formats.description import Description
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import digest
from msdnn_mm.weights.rebuild import plain

_LISTS = "lists"
_RECIPE = (
    "model",
    "train_dataloader",
    "train_cfg",
    "optim_wrapper",
    "param_scheduler",
    "data",
    "custom_hooks",
)
_SHAPE_KEEPING = ("PackInputs", "LoadImageFromFile")


def describe_run(
    config: Config, seed: int, datasets: dict[str, list[AgeDataset]], train: Sequence[Record]
) -> Description:
    """The description that this run's checkpoints will carry."""
    first = datasets["train"][0]
    steps = (
        step for data in datasets["val"] + datasets["test"] for step in data.pipeline.transforms
    )
    reproducible = first.use_cache and all(type(step).__name__ in _SHAPE_KEEPING for step in steps)
    recipe = plain({key: config.get(key) for key in _RECIPE})
    ages = [record.age for record in train]
    training = {
        "name": config.get("name") or Path(config.filename or "model").stem,
        "config": Path(config.filename or "").name,
        # Runs are repeats of one another only if all but the seed is the same.
        "recipe": digest([recipe, repr(config.model.get("backbone", {}).get("pretrained"))]),
        "seed": seed,
        "data": "+".join(dataset.name for dataset in datasets["train"]),
        "fingerprint": _fingerprint(train),
        "images": len(train),
        "age_range": [min(ages), max(ages)],
        "datasets": {s: datasets[s][0].settings for s in ("train", "val") if datasets[s]},
    }
    framing = Framing(**first.metainfo["framing"]) if reproducible else None
    return Description(plain(config.model), framing, None, training)


def log_and_keep_splits(
    datasets: dict[str, list[AgeDataset]], train: Sequence[Record], work_dir: Path
) -> None:
    """Log who is on both sides, and save the training list for later tests to be checked against.

    A seeded split is saved whole, because new images would change it.
    """
    is_seeded = any(dataset.seeded for group in datasets.values() for dataset in group)
    _save_list(work_dir / _LISTS / "train.csv", train, datasets["train"])
    for split in ("val", "test"):
        if records := [record for dataset in datasets[split] for record in dataset.records()]:
            print_log(f"{split} against train: {Overlap.between(train, records)}", "current")
            if is_seeded:
                _save_list(work_dir / _LISTS / f"{split}.csv", records, datasets[split])


def leak_into_test(
    dataset: AgeDataset, test: Sequence[Record], training: dict[str, Any], checkpoint: Path
) -> dict[str, Any] | None:
    """The overlap with the model's training list, or None if that list cannot be found."""
    saved = checkpoint.parent / _LISTS
    trained_in = training.get("datasets", {}).get("train", {}).get("data_root", "")
    try:
        # Subject names mean the same people only within one set.
        if (saved / "train.csv").exists() and Path(trained_in).resolve() == dataset.root.resolve():
            train = read_located(saved / "train.csv", keep_absent=True).records
        elif _fingerprint(train := dataset.listing("train").records) != training.get("fingerprint"):
            return None
    except InputError:
        return None
    overlap = Overlap.between(train, test)
    if not (overlap.leaks or any(record.file for record in train)):
        return None  # Its paths lead nowhere, as from a moved folder, so files were not compared.
    was_seeded = (saved / "test.csv").exists() and training.get("data") == dataset.name
    if was_seeded and dataset.seeded and dataset.split != "train" and overlap.leaks:
        raise InputError(
            f"The images have changed since training, and so has the seeded split: {overlap} "
            f"To test on the split as it was, add: --cfg-options data.lists={saved}"
        )
    print_log(f"test against train: {overlap}", "current")
    return asdict(overlap)


def _save_list(path: Path, records: Sequence[Record], sources: Sequence[AgeDataset]) -> None:
    folders = (Path(s.ann_file).parent if s.ann_file else s.lists or s.root for s in sources)
    if all(folder.resolve() != path.parent.resolve() for folder in folders):  # Not over an input.
        write_list(path, records)


def _fingerprint(records: Sequence[Record]) -> str:
    return fingerprint((record.file for record in records), (record.age for record in records))
