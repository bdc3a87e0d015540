"""Finding pictures that repeat one another, even if re-saved, resized or mirrored."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from msdnn_mm.datasets.pictures import (
    MIDDLE,
    copies_across,
    joined_pictures,
    middle_frequencies,
    read_thumbnails,
)
from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.locations import cache_root
from msdnn_mm.utils.files import atomic_open, digest

# Correlations, of the whole picture and of its middle. The second keeps two people in front of
# one backdrop apart.
_WHOLE_MATCH, _MIDDLE_MATCH = 0.9, 0.8
_BLOCK = 2048
_LEADING_AXES, _ROUNDING = 55, 1e-4
# Enough to link every copy of a picture, without listing all pairs among thousands of copies.
_MATCHES_KEPT = 8


def without_repeats(listing: Listing, published: bool = False) -> Listing:
    """An identified listing with each picture once. One file with two ages is a problem.

    Copies under other names with other ages are both kept, since neither is known to be wrong.

    Args:
        listing: The listing.
        published: Whether others report on this list. Then only copies with the same name go.
    """
    records: dict[tuple, Record] = {}
    by_file: dict[str, Record] = {}
    problems, repeats = list(listing.problems), list(listing.repeats)
    for record in listing.records:
        first = by_file.setdefault(record.file, record)
        key = (record.content, record.age, published and os.path.basename(record.file))
        if first.age != record.age:
            problems.append(
                f"{first.origin} and {record.origin}: {record.path} has two ages, {first.age:g} "
                f"and {record.age:g}. Keep one row."
            )
        elif key not in records:
            records[key] = record
        elif record.person and not records[key].person:
            repeats.append(records[key])
            records[key] = record
        else:
            repeats.append(record)
    return replace(listing, records=list(records.values()), problems=problems, repeats=repeats)


def find_repeats(records: Sequence[Record]) -> np.ndarray:
    """(N, 2) index pairs that link each set of repeats among identified records."""

    def search() -> np.ndarray:
        cache, lookup = read_thumbnails(records)
        Listing(list(records), lookup.problems).checked()
        return _with_marked_copies(records, matching_pairs(cache.open()[lookup.rows]))

    return cached_pairs(records, [_WHOLE_MATCH, _MIDDLE_MATCH, "marks"], search)


def cached_pairs(
    records: Sequence[Record], settings: Sequence[object], search: Callable[[], np.ndarray]
) -> np.ndarray:
    """The pairs that ``search`` finds, kept for the next time with these pictures and settings."""
    if not records:
        return np.empty((0, 2), dtype=np.int64)
    contents = hashlib.sha256(b"".join(record.content for record in records)).hexdigest()
    saved = cache_root() / "pairs" / f"{digest([contents, *settings])}.npy"
    if not saved.exists():
        pairs = search()
        with atomic_open(saved, "wb") as stream:
            np.save(stream, pairs)
    return np.load(saved)


def matching_pairs(thumbnails: np.ndarray) -> np.ndarray:
    """Compare all with all, one block at a time, so that memory stays in step with the count."""
    even, odd = signatures(thumbnails)
    middle_even, middle_odd = signatures(thumbnails[:, MIDDLE, MIDDLE])
    bounds = _bounding_vectors(even, odd)
    pairs = [np.empty((0, 2), dtype=np.int64)]
    for start in range(0, len(thumbnails), _BLOCK):
        rows = slice(start, start + _BLOCK)
        kept = np.zeros(len(even[rows]), dtype=np.int64)
        for before in range(0, start + 1, _BLOCK):
            columns = slice(before, before + _BLOCK)
            could_match = (bounds[rows] @ bounds[columns].T).max(axis=1) > _WHOLE_MATCH
            candidates = np.flatnonzero(could_match & (kept < _MATCHES_KEPT))
            # Mirroring flips the sign of the odd part alone, so this scores both ways at once.
            scores = np.abs(odd[start + candidates] @ odd[columns].T)
            scores += even[start + candidates] @ even[columns].T
            matched = scores.max(axis=1) > _WHOLE_MATCH
            for row, of_row in zip(candidates[matched], scores[matched], strict=True):
                later, earlier = start + row, before + np.flatnonzero(of_row > _WHOLE_MATCH)
                earlier = earlier[earlier < later]
                middle = middle_even[earlier] @ middle_even[later]
                middle += np.abs(middle_odd[earlier] @ middle_odd[later])
                earlier = earlier[middle > _MIDDLE_MATCH][: _MATCHES_KEPT - kept[row]]
                kept[row] += len(earlier)
                pairs.append(np.stack([earlier, np.full_like(earlier, later)], axis=1))
    return np.concatenate(pairs)


def linked_groups(count: int, pairs: Sequence[Sequence[int]]) -> np.ndarray:
    """A number for each of ``count`` items, shared by all that the pairs link to it."""
    parents = list(range(count))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    for one, other in pairs:
        low, high = sorted((root(one), root(other)))
        parents[high] = low
    return np.unique([root(index) for index in range(count)], return_inverse=True)[1]


def _with_marked_copies(records: Sequence[Record], pairs: np.ndarray) -> np.ndarray:
    """The pairs, and enough more that the leak check finds no copies that they leave unlinked.

    That check has only the marks, which match a few pictures that the thumbnails do not.
    """
    pictures = joined_pictures(records)
    while len(more := copies_across(pictures, linked_groups(len(records), pairs.tolist()))):
        pairs = np.concatenate([pairs, np.sort(more)])
    return pairs


def _bounding_vectors(even: np.ndarray, odd: np.ndarray) -> np.ndarray:
    """Short vectors whose dot product is never below the full score, by Cauchy and Schwarz.

    Each has the even part's leading principal components, and the length of all that is left.
    """
    leading = even @ np.linalg.eigh(even.T @ even)[1][:, -_LEADING_AXES:]
    rest = np.square(even).sum(1) + np.square(odd).sum(1) - np.square(leading).sum(1)
    return np.column_stack([leading, np.sqrt(np.maximum(rest, 0) + _ROUNDING)])


def signatures(thumbnails: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors of middle spatial frequencies, in a left-right even and an odd part."""
    basis, is_odd = middle_frequencies(thumbnails.shape[1])
    flat = thumbnails.reshape(len(thumbnails), -1)
    vectors = np.concatenate([flat[i : i + _BLOCK] @ basis.T for i in range(0, len(flat), _BLOCK)])
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
    return np.ascontiguousarray(vectors[:, ~is_odd]), np.ascontiguousarray(vectors[:, is_odd])
