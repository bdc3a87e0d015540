"""What splits share, and what is wrong with their labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.datasets.repeats import find_repeats, linked_groups
from msdnn_mm.datasets.tables import fold
from msdnn_mm.evaluation.overlap import Overlap, file_identity

PERSON, PICTURE, CONFLICT = "shared person", "repeated picture", "conflicting labels"


class Finding(NamedTuple):
    """Two entries that are related, and how."""

    kind: str
    first_split: str
    first: str
    second_split: str
    second: str
    detail: str


@dataclass(frozen=True)
class Audit:
    """Every finding, and a few lines that sum them up."""

    findings: list[Finding]
    summary: list[str]

    @property
    def leaks(self) -> bool:
        return any(finding.kind != CONFLICT for finding in self.findings)


def audit(splits: Mapping[str, Sequence[Record]]) -> Audit:
    """Compare each split with those before it. Pictures are compared where they were found."""
    entries = [(split, record) for split, records in splits.items() for record in records]
    pictures = _picture_groups([record for _, record in entries])
    by_split: dict[str, list[int]] = defaultdict(list)
    for (split, _), picture in zip(entries, pictures, strict=True):
        by_split[split].append(picture)
    findings, summary = [], []
    for one, other in combinations(splits, 2):
        people = {record.person: record for record in splits[one] if record.person}
        findings += [
            Finding(PERSON, one, people[key].path, other, record.path, record.labels["subject"])
            for key, record in {r.person: r for r in splits[other] if r.person in people}.items()
        ]
        originals = dict(zip(by_split[one], splits[one], strict=True))
        repeats = [
            Finding(PICTURE, one, originals[picture].path, other, record.path, "")
            for picture, record in zip(by_split[other], splits[other], strict=True)
            if picture in originals
        ]
        findings += repeats
        summary.append(f"{other} against {one}: {Overlap.between(splits[one], splits[other])}")
        if repeats:
            summary.append(f"{other} against {one}: LEAK: {len(repeats)} pictures are repeats.")
    ages = [f"age {record.age:g}" for _, record in entries]
    genders = [fold(record.labels.get("gender", "")) for _, record in entries]
    conflicts = [
        *_conflicts(entries, pictures, ages, "one picture"),
        *_conflicts(entries, [record.person for _, record in entries], genders, "one person"),
    ]
    summary.append(f"{len(conflicts)} conflicting labels.")
    summary += _missing_ages(splits)
    unseen = [split for split, records in splits.items() if not records[0].file]
    if unseen:
        summary.append(
            f"The images of {', '.join(unseen)} are not here, so only names were compared."
        )
    return Audit(findings + conflicts, summary)


def _picture_groups(records: Sequence[Record]) -> list[int]:
    found = [index for index, record in enumerate(records) if record.file]
    repeats, unreadable = find_repeats([records[index] for index in found])
    Listing(list(records), unreadable).checked()
    first: dict[str, int] = {}
    pairs = [(found[one], found[other]) for one, other in repeats.tolist()]
    pairs += [(i, first.setdefault(file_identity(record), i)) for i, record in enumerate(records)]
    return linked_groups(len(records), pairs).tolist()


def _conflicts(
    entries: Sequence[tuple[str, Record]], keys: Iterable[object], labels: Sequence[str], what: str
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
            yield Finding(CONFLICT, one, record.path, other, again.path, detail)


def _missing_ages(splits: Mapping[str, Sequence[Record]]) -> Iterator[str]:
    years = {split: {int(record.age) for record in records} for split, records in splits.items()}
    for split, present in years.items():
        if missing := sorted(set().union(*years.values()) - present):
            yield f"Ages that {split} lacks: {', '.join(map(str, missing))}."
