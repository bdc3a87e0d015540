"""Checking held-out images against all that a model's weights have seen."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from msdnn_mm.datasets.names import PUBLIC_SETS
from msdnn_mm.datasets.pictures import PICTURE_BYTES, copies_among, joined_pictures
from msdnn_mm.datasets.plan import Part
from msdnn_mm.datasets.records import Record
from msdnn_mm.datasets.source import by_source_column
from msdnn_mm.evaluation.overlap import Overlap, identity_mae, median_ages
from msdnn_mm.formats.fingerprints import fingerprint
from msdnn_mm.formats.provenance import SeenSet
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.text import caseless

_EVERYONE = ""


def remember(part: Part, role: str) -> SeenSet:
    """What a checkpoint keeps of a part that trains or validates it."""
    return SeenSet(
        name=part.name,
        role=role,
        images=len(part.records),
        fingerprint=list_fingerprint(part.records),
        people_of=part.people_of,
        contents=contents_digest(part.records),
        pictures=joined_pictures(part.records),
        people=hashed_people(part.records),
        settings=part.selection.settings(),
    )


def check_leak(part: Part, lineage: Sequence[SeenSet], gaps: Sequence[str] = ()) -> Overlap:
    """Compare a held-out part with each set in ``lineage``. ``gaps`` say why there may be more."""
    records, pictures = part.records, joined_pictures(part.records)
    people = [_hashed(record.person) for record in records]
    named = set(people) - {_EVERYONE}
    copies = np.zeros(len(records), dtype=bool)
    guesses: dict[str, float] = {}
    namesakes: set[str] = set()
    sets, unchecked = [], list(gaps)
    # A folder that is called as one of the model's sources is that source.
    is_known = any(seen.people_of == caseless(part.set_name) for seen in lineage)
    people_of = part.people_of or (caseless(part.set_name) if is_known else "")
    for seen in lineage:
        title = f"{seen.name} {seen.role}"
        if len(seen.pictures) != PICTURE_BYTES * (seen.images or -1):
            unchecked.append(f"the pictures of {title} are not known")
        its_copies, shared = copies_among(pictures, seen.pictures), named & seen.people.keys()
        same_people = bool(shared) and _names_same_people(part, people_of, seen, shared)
        if same_people is None:
            unchecked.append(
                f"{len(shared)} subjects are also named in {title}. If they are other people, "
                "give each set a name in its config; if the same, give both the same name"
            )
        elif same_people:
            guesses = {person: seen.people[person] for person in (*shared, _EVERYONE)} | guesses
        elif not {people_of, seen.people_of} <= PUBLIC_SETS:
            namesakes |= shared
        if same_people or its_copies.any():
            sets.append(title)
        copies |= its_copies
    stranger = guesses.pop(_EVERYONE, 0)
    return Overlap(
        images=len(records),
        named=sum(map(bool, people)) if any(len(seen.people) > 1 for seen in lineage) else 0,
        seen_person=sum(person in guesses for person in people),
        same_file=int(copies.sum()),
        identity_mae=identity_mae(records, [guesses.get(person) for person in people], stranger),
        sets=list(dict.fromkeys(sets)),
        namesakes=sum(person in namesakes for person in people),
        unchecked=list(dict.fromkeys(unchecked)),
    )


def list_fingerprint(records: Sequence[Record]) -> str:
    """Names a list by its files' names and its ages."""
    return fingerprint((r.file or r.path for r in records), (r.age for r in records))


def contents_digest(records: Iterable[Record]) -> str:
    """Names a list by its pictures and its ages."""
    entries = sorted(b"%b%d," % (record.content, round(100 * record.age)) for record in records)
    return hashlib.sha256(b"".join(entries)).hexdigest()[:16]


def hashed_people(records: Sequence[Record]) -> dict[str, float]:
    """Each person's median age, without their name as it is written."""
    return {_hashed(person): age for person, age in median_ages(records).items()}


def _hashed(person: str) -> str:
    return person and hashlib.sha256(person.encode(errors="replace")).hexdigest()[:16]


def _names_same_people(part: Part, people_of: str, seen: SeenSet, shared: set[str]) -> bool | None:
    """Whether a subject's name means one person in both sets. None if nothing tells."""
    if people_of and seen.people_of:
        if people_of == seen.people_of:
            return True
        if {people_of, seen.people_of} <= PUBLIC_SETS:
            return False
        return _shares_their_pictures(part, seen, shared)
    return (
        part.name == seen.name
        or seen.settings.get("data_root") == str(part.source.root.resolve())
        or _shares_their_pictures(part, seen, shared)
        or None
    )


def _shares_their_pictures(part: Part, seen: SeenSet, shared: set[str]) -> bool:
    """A set that was moved or renamed is known by the pictures that it has of those people."""
    records = list(part.records)
    for split in part.source.SPLITS:
        with suppress(InputError):  # It need not have the other lists.
            listed = by_source_column(part.source.listing(split).records, part.source.set_name)
            records += listed.get(part.set_name, [])
    theirs = (record for record in records if _hashed(record.person) in shared)
    return bool(copies_among(joined_pictures(theirs), seen.pictures).any())
