"""What splits share, and what is wrong with their labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import median
from typing import NamedTuple

from msdnn_mm.datasets.face_repeats import find_face_repeats
from msdnn_mm.datasets.lists import as_listing, coral_naming
from msdnn_mm.datasets.locate import locate
from msdnn_mm.datasets.names import PUBLIC_SETS
from msdnn_mm.datasets.pictures import identify
from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.datasets.repeats import find_repeats, linked_groups
from msdnn_mm.datasets.source import by_source_column
from msdnn_mm.datasets.tables import Table
from msdnn_mm.evaluation.overlap import Overlap, identity_mae, median_ages
from msdnn_mm.utils.text import caseless

PERSON, PICTURE, CONFLICT = "shared person", "repeated picture", "conflicting labels"
# The label that says which set's people a record names, where that is known.
PEOPLE_OF = "people of"
ANOTHER_CROP = "another crop"


class Finding(NamedTuple):
    """Two entries that are related, and how."""

    kind: str
    first_split: str
    first: str
    second_split: str
    second: str
    detail: str


class _Picture(NamedTuple):
    """A number shared by all repeats of a photo, and one shared by those cropped alike."""

    photo: int
    crop: int


@dataclass(frozen=True)
class Audit:
    """Every finding, and a few lines that sum them up."""

    findings: list[Finding]
    summary: list[str]

    @property
    def leaks(self) -> bool:
        return any(finding.kind != CONFLICT for finding in self.findings)


def naming_people_of(people_of: str, records: Iterable[Record]) -> list[Record]:
    """Records whose subjects are known to be the people of one set, and of no other."""
    return [
        r._replace(labels=r.labels | {PEOPLE_OF: people_of}) if people_of else r for r in records
    ]


def records_to_audit(table: Table) -> list[Record]:
    """A list's records, by name alone if none of its images is here."""
    listing = as_listing(table)
    located = locate(listing, table.path.parent)
    records = (located if located.records else listing).checked()
    naming, folder = coral_naming(table, offset=False), caseless(table.path.resolve().parent.name)
    public = naming.name if naming else folder if folder in PUBLIC_SETS else ""
    sets = by_source_column(records, public)
    return [record for name, own in sets.items() for record in naming_people_of(name, own)]


def audit(splits: Mapping[str, Sequence[Record]]) -> Audit:
    """Compare each split with those before it. Pictures are compared where they were found."""
    entries = [(split, record) for split, records in splits.items() for record in records]
    pictures = _picture_groups([record for _, record in entries])
    by_split: dict[str, list[_Picture]] = defaultdict(list)
    for (split, _), picture in zip(entries, pictures, strict=True):
        by_split[split].append(picture)
    findings, summary = [], []
    for one, other in combinations(splits, 2):
        known = _first_of_each_person(splits[one], splits[other])
        findings += [
            Finding(PERSON, one, first.path, other, record.path, record.labels["subject"])
            for record, first in {
                _identity(r): (r, first)
                for r, first in zip(splits[other], known, strict=True)
                if first
            }.values()
        ]
        repeats = [
            Finding(PICTURE, one, splits[one][first].path, other, splits[other][again].path, detail)
            for first, again, detail in _repeats(by_split[one], by_split[other])
        ]
        findings += repeats
        overlap = _overlap(splits[one], splits[other], known, len(repeats))
        summary.append(f"{other} against {one}: {overlap}")
    ages = [f"age {record.age:g}" for _, record in entries]
    genders = [caseless(record.labels.get("gender", "")) for _, record in entries]
    people = [record.person and _identity(record) for _, record in entries]
    photos, crops = [picture.photo for picture in pictures], [picture.crop for picture in pictures]
    conflicts = [
        *_conflicts(entries, photos, ages, "one picture", crops),
        *_conflicts(entries, people, genders, "one person"),
    ]
    summary.append(f"{len(conflicts)} conflicting labels.")
    summary += _missing_ages(splits)
    unseen = [split for split, records in splits.items() if not records[0].file]
    if unseen:
        summary.append(
            f"The images of {', '.join(unseen)} are not here, so only names were compared."
        )
    return Audit(findings + conflicts, summary)


def _identity(record: Record) -> tuple[str, str]:
    return record.labels.get(PEOPLE_OF, ""), record.person


def _first_of_each_person(
    earlier: Sequence[Record], later: Sequence[Record]
) -> list[Record | None]:
    """For each later record, an earlier one of its person. An unknown set may be any."""
    first: dict[str, dict[str, Record]] = defaultdict(dict)
    for record in earlier:
        if record.person:
            first[record.person].setdefault(_identity(record)[0], record)

    def find(people_of: str, person: str) -> Record | None:
        sets = first.get(person, {})
        return (
            (sets.get(people_of) or sets.get("")) if people_of else next(iter(sets.values()), None)
        )

    return [find(*_identity(record)) for record in later]


def _overlap(
    earlier: Sequence[Record], later: Sequence[Record], known: Sequence[Record | None], repeats: int
) -> Overlap:
    by_set = defaultdict(list)
    for record in earlier:
        by_set[_identity(record)[0]].append(record)
    ages = {people_of: median_ages(records) for people_of, records in by_set.items()}
    guesses = [first and ages[_identity(first)[0]][first.person] for first in known]
    mae = identity_mae(later, guesses, median(record.age for record in earlier))
    named = sum(bool(record.person) for record in later)
    return Overlap(len(later), named, sum(map(bool, known)), repeats, mae)


def _picture_groups(records: Sequence[Record]) -> list[_Picture]:
    places = [index for index, record in enumerate(records) if record.file]
    found = identify(Listing([records[index] for index in places])).checked() if places else []
    pairs = [(places[one], places[other]) for one, other in find_repeats(found).tolist()]
    keys: list[object] = [(_identity(record)[0], caseless(record.path)) for record in records]
    for index, record in zip(places, found, strict=True):
        keys[index] = record.content
    first: dict[object, int] = {}
    pairs += [(index, first.setdefault(key, index)) for index, key in enumerate(keys)]
    crops = linked_groups(len(records), pairs)
    pairs += [(places[one], places[other]) for one, other in find_face_repeats(found).tolist()]
    photos = linked_groups(len(records), pairs)
    return list(map(_Picture, photos.tolist(), crops.tolist()))


def _repeats(
    earlier: Sequence[_Picture], later: Sequence[_Picture]
) -> Iterator[tuple[int, int, str]]:
    """The places of an original and of each later repeat, and how they differ."""
    by_crop = {picture.crop: index for index, picture in enumerate(earlier)}
    by_photo = {picture.photo: index for index, picture in enumerate(earlier)}
    for index, picture in enumerate(later):
        if picture.crop in by_crop:
            yield by_crop[picture.crop], index, ""
        elif picture.photo in by_photo:
            yield by_photo[picture.photo], index, ANOTHER_CROP


def _conflicts(
    entries: Sequence[tuple[str, Record]],
    keys: Iterable[object],
    labels: Sequence[str],
    what: str,
    crops: Sequence[int] = (),
) -> Iterator[Finding]:
    """Entries with the same key whose label is not the one that the first of them has."""
    first: dict[object, int] = {}
    reported = set()
    for index, key in enumerate(keys):
        if key == "" or not labels[index]:
            continue
        original = first.setdefault(key, index)
        if labels[original] != labels[index] and (key, labels[index]) not in reported:
            reported.add((key, labels[index]))
            (one, record), (other, again) = entries[original], entries[index]
            detail = f"{what}: {labels[original]} and {labels[index]}"
            if crops and crops[original] != crops[index]:
                detail += f" ({ANOTHER_CROP})"
            yield Finding(CONFLICT, one, record.path, other, again.path, detail)


def _missing_ages(splits: Mapping[str, Sequence[Record]]) -> Iterator[str]:
    years = {split: {int(record.age) for record in records} for split, records in splits.items()}
    for split, present in years.items():
        if missing := sorted(set().union(*years.values()) - present):
            yield f"Ages that {split} lacks: {', '.join(map(str, missing))}."
