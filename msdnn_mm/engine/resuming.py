"""Choosing the checkpoint to resume from, and making sure that it is still the same run."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mmengine.logging import print_log

from msdnn_mm.engine.loaders import Loader
from msdnn_mm.evaluation.recall import is_list
from msdnn_mm.formats.provenance import Provenance
from msdnn_mm.formats.work_dir import WorkDir
from msdnn_mm.utils.errors import InputError
from msdnn_mm.weights.mm_loaders import open_source
from msdnn_mm.weights.model_file import ModelFile
from msdnn_mm.weights.safe_loading import DamagedCheckpointError


def checkpoint_to_resume(work_dir: WorkDir, resume: bool, named: str | None) -> ModelFile | None:
    """The checkpoint to go on from, or None for a fresh start. No two runs may share a folder."""
    if resume and named and Path(named).is_dir():
        raise InputError("--resume takes a checkpoint file. Give its folder as --work-dir.")
    is_another = named and Path(named).resolve().parent != work_dir.path.resolve()
    if work_dir.checkpoints() and (is_another or not resume):
        raise InputError(
            f"{work_dir.path} holds the checkpoints of an earlier run. Pass --resume alone to go "
            "on with it, choose another --work-dir, or delete it."
        )
    if not resume:
        return None
    if named:
        return open_source(named)
    # By name rather than by the last_checkpoint file, which a moved folder outdates.
    candidates = work_dir.epoch_files()
    for path in candidates:
        try:
            return ModelFile.open(path)
        except DamagedCheckpointError:
            if path == candidates[-1]:
                raise
            print_log(
                f"{path} is damaged, so the run goes on from the one before.",
                "current",
                logging.WARNING,
            )
    return None


def continued(checkpoint: ModelFile, now: Provenance, loaders: Mapping[str, Loader]) -> Provenance:
    """The provenance of a run that goes on from ``checkpoint``."""
    _check_same_data(checkpoint, now, loaders)
    before = checkpoint.provenance
    # A validation set that the run has lost since is still part of its history.
    lost = () if now.in_role("val") else tuple(before.in_role("val"))
    return replace(now, seed=before.seed).descended_from([replace(before, sets=lost)])


def _check_same_data(checkpoint: ModelFile, now: Provenance, loaders: Mapping[str, Loader]) -> None:
    """Refuse to resume on other images, or with the best checkpoint chosen on other images."""
    before = checkpoint.provenance
    for role, images in (("train", "training"), ("val", "validation")):
        old, new = (sorted(s.contents or "" for s in p.in_role(role)) for p in (before, now))
        if all(old):
            # A run may gain or lose its validation set, since then no two scores are compared.
            unchanged = old == new or (role == "val" and not (old and new))
        else:  # Version 1 knew its training list by its names, and its validation list not at all.
            parts = loaders[role].parts
            listings = {id(part.listing): part.listing for part in parts}.values()
            records = [record for part in parts for record in part.records]
            repeats = [record for listing in listings for record in listing.repeats]
            unchanged = role == "val" or is_list(records, repeats, before.fingerprint)
        if checkpoint.description and not unchanged:
            raise InputError(
                f"The {images} images or their ages have changed since {checkpoint.path}. Restore "
                f"them, set data.lists={checkpoint.work_dir.lists} to use the saved lists, or go "
                "on in another --work-dir with this checkpoint as finetune_from."
            )
