"""Finding again the images of sets that a model file only names.

An exported model holds no pictures, and nor does a checkpoint of version 1. Each has its lists'
fingerprints, so a list that is at hand can be known for the one that it was trained on.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from msdnn_mm.datasets.columns import read_columns
from msdnn_mm.datasets.lists import as_listing
from msdnn_mm.datasets.locate import locate
from msdnn_mm.datasets.people import with_subjects
from msdnn_mm.datasets.pictures import identify, joined_pictures
from msdnn_mm.datasets.plan import Part
from msdnn_mm.datasets.records import Listing, Record, first_by_content
from msdnn_mm.datasets.source import by_source_column
from msdnn_mm.evaluation.leaks import hashed_people, list_fingerprint
from msdnn_mm.formats.provenance import Provenance, SeenSet
from msdnn_mm.utils.errors import InputError


def recalled(provenance: Provenance, saved_lists: Path, parts: Sequence[Part]) -> Provenance:
    """``provenance`` with the pictures and people of each set whose list can be found.

    Args:
        provenance: As a model file has it.
        saved_lists: Where its run may have saved its lists.
        parts: The data at hand, whose sources may have those lists.
    """

    def recall(sets: tuple[SeenSet, ...]) -> tuple[SeenSet, ...]:
        found = []
        # Version 1 has no fingerprint of its validation list, which lies beside the training list.
        beside_train: list[Record] = []
        for seen in sets:
            records = [] if seen.fingerprint else beside_train
            if seen.fingerprint and not seen.pictures:
                records, beside_train = _find(seen, saved_lists, parts)
            found.append(_filled(seen, records) if records and not seen.pictures else seen)
        return tuple(found)

    sets, ancestors = recall(provenance.sets), recall(provenance.ancestors)
    return replace(provenance, sets=sets, ancestors=ancestors)


def is_list(records: Sequence[Record], repeats: Sequence[Record], fingerprint: str | None) -> bool:
    """Whether these are the records with that fingerprint. Version 1 counted the repeats too."""
    return fingerprint in (list_fingerprint(records), list_fingerprint([*records, *repeats]))


def _find(seen: SeenSet, saved: Path, parts: Sequence[Part]) -> tuple[list[Record], list[Record]]:
    """The records of ``seen``, and those of the validation list that goes with them."""
    for part in parts:
        if seen.name in (part.name, part.set_name):
            listing = _listed(part, seen.role)
            if is_list(listing.records, listing.repeats, seen.fingerprint):
                return listing.records, _listed(part, "val").records
            # What most_training_images kept of it.
            sample = first_by_content(listing.records, seen.images or 0)
            if sample and is_list(sample, [], seen.fingerprint):
                return sample, _listed(part, "val").records
    roots = [part.source.root for part in parts]
    records = _saved(saved / f"{seen.role}.csv", roots)
    by_path = [record._replace(file="") for record in records]
    if is_list(records, [], seen.fingerprint) or is_list(by_path, [], seen.fingerprint):
        return records, _saved(saved / "val.csv", roots)
    return [], []


def _listed(part: Part, split: str) -> Listing:
    with suppress(InputError):
        listing = part.source.listing(split)
        if part.set_name == part.source.set_name:
            return listing
        return Listing(by_source_column(listing.records, "").get(part.set_name, []))
    return Listing([])


def _saved(path: Path, roots: Sequence[Path]) -> list[Record]:
    """A saved list's records. One whose image is gone has no picture, but still has its person."""
    try:
        (table,) = with_subjects([read_columns(path)], ask=False)
    except InputError:
        return []
    records = locate(as_listing(table), path.parent, roots, keep_absent=True).records
    read = {record.file: record for record in identify(Listing(records)).records}
    return [r._replace(picture=read[r.file].picture) if r.file in read else r for r in records]


def _filled(seen: SeenSet, records: Sequence[Record]) -> SeenSet:
    return replace(
        seen, images=len(records), pictures=joined_pictures(records), people=hashed_people(records)
    )
