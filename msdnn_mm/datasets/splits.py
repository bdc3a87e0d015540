"""Seeded, age-balanced splits with no person or repeated picture on both sides."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from msdnn_mm.datasets.pictures import identify
from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.datasets.repeats import find_repeats, linked_groups, without_repeats
from msdnn_mm.utils.errors import InputError

DEFAULT_SHARES = {"train": 0.7, "val": 0.1, "test": 0.2}
_AGE_STRATA = 20
# A split whose parts are all this near their sizes is left as the ages made it.
_SIZE_TOLERANCE = 0.03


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
    _even_out(parts, counts, wanted)
    return parts[groups]


def split_listing(listing: Listing, shares: dict[str, float], seed: int) -> dict[str, Listing]:
    """Divide a listing. The result does not depend on the order of its rows."""
    records, ages, groups, repeats = _grouped(listing)
    parts = assign_parts(ages, groups, list(shares.values()), seed)
    return {
        name: Listing(
            list(compress(records, parts == part)),
            protocol=f"a {share:.0%} part of {listing.protocol}, with seed {seed}, keeping each "
            "known person and repeated picture in one part",
            seeded=True,
            repeats=[] if part else repeats,
            left_out={} if part else listing.left_out,
        )
        for part, (name, share) in enumerate(shares.items())
    }


class Folds:
    """Splits in which each image is tested once. An eighth of the rest is for validation.

    Args:
        listing: All the images.
        count: How many folds, or ``people`` to leave each person out in turn.
        seed: Decides who goes where.
    """

    def __init__(self, listing: Listing, count: int | str, seed: int) -> None:
        self.records, self._ages, self._groups, _ = _grouped(listing)
        self._seed, is_count = seed, isinstance(count, int) and count >= 2
        if not (is_count or count == "people"):
            raise InputError(f"The folds are 2 or more, or 'people', not {count!r}.")
        if not (is_count or all(record.person for record in self.records)):
            raise InputError(f"To leave each person out, {listing.protocol} must name them all.")
        self.count = int(count) if is_count else int(self._groups.max()) + 1
        self._folds = self._groups
        if is_count:
            self._folds = assign_parts(
                self._ages, self._groups, [1 / self.count] * self.count, seed
            )

    def split(self, fold: int) -> dict[str, list[Record]]:
        """One fold's ``train``, ``val`` and ``test``."""
        if fold not in range(self.count):
            raise InputError(f"The fold is from 0 to {self.count - 1}, not {fold!r}.")
        roles, rest = np.full(len(self.records), 2), self._folds != fold
        renumbered = np.unique(self._groups[rest], return_inverse=True)[1]
        roles[rest] = assign_parts(self._ages[rest], renumbered, [7 / 8, 1 / 8], self._seed)
        return {n: list(compress(self.records, roles == i)) for i, n in enumerate(DEFAULT_SHARES)}


def _even_out(parts: np.ndarray, counts: np.ndarray, wanted: np.ndarray) -> None:
    """Move groups until the parts have their sizes, each time the one that suits the ages best.

    In a small set, each age has too few images to share out, so the first part gets them all.
    """
    sizes, targets = counts.sum(axis=1), wanted.sum(axis=1)
    if np.abs(np.bincount(parts, sizes) / targets - 1).max() <= _SIZE_TOLERANCE:
        return
    # Counts up to each age, so that an image of a neighbouring age is nearly as good.
    counts, surplus = counts.cumsum(axis=1), -wanted.cumsum(axis=1)
    np.add.at(surplus, parts, counts)
    while True:
        excess = surplus[:, -1]
        to = excess.argmin()
        helps = sizes < excess[parts] - excess[to] - 1e-6
        movable = np.flatnonzero(helps & (np.bincount(parts)[parts] > 1))
        if not len(movable):
            return
        gaps = surplus[parts[movable]] - surplus[to]
        group = movable[(counts[movable] * (counts[movable] - gaps)).sum(axis=1).argmin()]
        surplus[parts[group]] -= counts[group]
        surplus[to] += counts[group]
        parts[group] = to


def _grouped(listing: Listing) -> tuple[list[Record], np.ndarray, np.ndarray, list[Record]]:
    """Records in a fixed order, their ages, the groups that must stay together, and repeats."""
    ordered = sorted(listing.records, key=lambda record: (record.file, record.age))
    listing = identify(replace(listing, records=ordered))
    counted = without_repeats(listing)
    counted.checked()
    # A repeat that is left out still links its person to its picture.
    records = counted.records + counted.repeats
    pairs = find_repeats(counted.records).tolist()
    for keys in ([record.person for record in records], [record.content for record in records]):
        first: dict[object, int] = {}
        pairs += [(index, first.setdefault(key, index)) for index, key in enumerate(keys) if key]
    groups = linked_groups(len(records), pairs)[: len(counted.records)]
    return counted.records, np.array([r.age for r in counted.records]), groups, counted.repeats
