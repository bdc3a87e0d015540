"""Seeded, age-balanced splits with no person or repeated picture on both sides."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.datasets.repeats import find_repeats
from msdnn_mm.errors import InputError

DEFAULT_SHARES = {"train": 0.7, "val": 0.1, "test": 0.2}
_AGE_STRATA = 20


def linked_groups(records: Sequence[Record], pairs: np.ndarray) -> np.ndarray:
    """A number for each record, shared by all that a person or a repeat links to it."""
    parents = list(range(len(records)))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = index = parents[parents[index]]
        return index

    first: dict[str, int] = {}
    same_person = [(i, first.setdefault(r.person, i)) for i, r in enumerate(records) if r.person]
    for one, other in same_person + pairs.tolist():
        low, high = sorted((root(one), root(other)))
        parents[high] = low
    return np.unique([root(index) for index in range(len(records))], return_inverse=True)[1]


def assign_parts(
    ages: np.ndarray, groups: np.ndarray, shares: Sequence[float], seed: int
) -> np.ndarray:
    """Each image's part. Whole groups go, largest first, where their ages are most lacking."""
    edges = np.unique(np.quantile(ages, np.linspace(0, 1, _AGE_STRATA + 1)[1:-1], method="lower"))
    counts = np.zeros((groups.max() + 1, len(edges) + 1))
    np.add.at(counts, (groups, np.searchsorted(edges, ages)), 1)
    if len(counts) < len(shares):
        raise InputError(
            f"{len(counts)} distinct people or pictures cannot fill {len(shares)} splits. "
            "Add images, or check the subject column."
        )
    wanted = np.outer(shares, counts.sum(axis=0)) + 1e-9
    held = np.zeros_like(wanted)
    sizes = counts.sum(axis=1)
    # The jitter lets the seed matter even where no two groups have the same size.
    order = np.argsort(-sizes * np.random.RandomState(seed).uniform(1, 2, len(sizes)))
    parts = np.empty(len(counts), dtype=np.int64)
    for done, group in enumerate(order):
        fullness = (held + counts[group] / 2) / wanted @ counts[group]
        if len(order) - done <= len(shares):  # The last groups keep any part from staying empty.
            empty = ~held.any(axis=1)
            fullness[~empty] += np.inf if empty.sum() >= len(order) - done else 0
        parts[group] = fullness.argmin()
        held[parts[group]] += counts[group]
    return parts[groups]


def split_listing(listing: Listing, shares: dict[str, float], seed: int) -> dict[str, Listing]:
    """Divide a listing. The result does not depend on the order of its rows."""
    records = sorted(listing.records, key=lambda record: (record.file, record.age))
    pairs, unreadable = find_repeats(records)
    replace(listing, problems=listing.problems + unreadable).checked()
    ages = np.array([record.age for record in records])
    parts = assign_parts(ages, linked_groups(records, pairs), list(shares.values()), seed)
    return {
        name: Listing(
            [records[index] for index in np.flatnonzero(parts == part)],
            protocol=f"a {share:.0%} part of {listing.protocol}, with seed {seed}, keeping each "
            "known person and repeated picture in one part",
            seeded=True,
        )
        for part, (name, share) in enumerate(shares.items())
    }
