"""Finding pictures that repeat one another, even if re-saved, resized or mirrored."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from msdnn_mm.datasets.cache import ImageCache
from msdnn_mm.datasets.records import Record
from msdnn_mm.utils.files import atomic_open, digest

_SIDE = 32
# Correlations, of the whole picture and of its middle. The second keeps two people in front of
# one backdrop apart.
_WHOLE, _MIDDLE = 0.9, 0.8
_BLOCK = 2048
_LEADING_AXES, _ROUNDING = 55, 1e-4
# Enough to link every copy of a picture, without listing all pairs among thousands of copies.
_MATCHES_KEPT = 8


def find_repeats(records: Sequence[Record]) -> tuple[np.ndarray, list[str]]:
    """(N, 2) index pairs that link each set of repeats, and the images that could not be read."""
    cache = ImageCache("thumbnails", None, (_SIDE, _SIDE), "uint8")
    lookup = cache.fill(records, _thumbnail)
    if lookup.problems or not records:
        return np.empty((0, 2), dtype=np.int64), lookup.problems
    saved = cache.folder / f"pairs-{digest([lookup.rows.tolist(), _WHOLE, _MIDDLE])}.npy"
    if not saved.exists():
        with atomic_open(saved, "wb") as stream:
            np.save(stream, matching_pairs(cache.open()[lookup.rows]))
    return np.load(saved), []


def matching_pairs(thumbnails: np.ndarray) -> np.ndarray:
    """Compare all with all, one block at a time, so that memory stays in step with the count."""
    even, odd = _signatures(thumbnails)
    inset = slice(_SIDE // 4, -_SIDE // 4)
    middle_even, middle_odd = _signatures(thumbnails[:, inset, inset])
    bounds = _bounding_vectors(even, odd)
    pairs = [np.empty((0, 2), dtype=np.int64)]
    for start in range(0, len(thumbnails), _BLOCK):
        rows = slice(start, start + _BLOCK)
        kept = np.zeros(len(even[rows]), dtype=np.int64)
        for before in range(0, start + 1, _BLOCK):
            columns = slice(before, before + _BLOCK)
            could_match = (bounds[rows] @ bounds[columns].T).max(axis=1) > _WHOLE
            candidates = np.flatnonzero(could_match & (kept < _MATCHES_KEPT))
            # Mirroring flips the sign of the odd part alone, so this scores both ways at once.
            scores = np.abs(odd[start + candidates] @ odd[columns].T)
            scores += even[start + candidates] @ even[columns].T
            matched = scores.max(axis=1) > _WHOLE
            for row, of_row in zip(candidates[matched], scores[matched], strict=True):
                later, earlier = start + row, before + np.flatnonzero(of_row > _WHOLE)
                earlier = earlier[earlier < later]
                middle = middle_even[earlier] @ middle_even[later]
                middle += np.abs(middle_odd[earlier] @ middle_odd[later])
                earlier = earlier[middle > _MIDDLE][: _MATCHES_KEPT - kept[row]]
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


def _thumbnail(image: Image.Image) -> tuple[np.ndarray, bool]:
    return np.asarray(image.convert("L").resize((_SIDE, _SIDE), Image.Resampling.BOX)), False


def _bounding_vectors(even: np.ndarray, odd: np.ndarray) -> np.ndarray:
    """Short vectors whose dot product is never below the full score, by Cauchy and Schwarz.

    Each has the even part's leading principal components, and the length of all that is left.
    """
    leading = even @ np.linalg.eigh(even.T @ even)[1][:, -_LEADING_AXES:]
    rest = np.square(even).sum(1) + np.square(odd).sum(1) - np.square(leading).sum(1)
    return np.column_stack([leading, np.sqrt(np.maximum(rest, 0) + _ROUNDING)])


def _signatures(thumbnails: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors of middle spatial frequencies, in a left-right even and an odd part.

    Aligned faces all share their lowest frequencies, and saving again disturbs the highest.
    """
    side = thumbnails.shape[1]
    down, across = np.mgrid[: side // 2, : side // 2].reshape(2, -1)
    radius = np.hypot(down, across)
    cosines = np.cos(np.pi * np.outer(range(side), np.arange(side) + 0.5) / side)
    basis = (cosines[down, :, None] * cosines[across, None]).reshape(len(radius), -1)
    basis *= radius[:, None] / np.linalg.norm(basis, axis=1, keepdims=True)
    in_band = (radius >= side / 8) & (radius < side / 2)
    basis = basis[in_band].astype(np.float32)
    flat = thumbnails.reshape(len(thumbnails), -1)
    vectors = np.concatenate([flat[i : i + _BLOCK] @ basis.T for i in range(0, len(flat), _BLOCK)])
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
    is_odd = across[in_band] % 2 == 1
    return np.ascontiguousarray(vectors[:, ~is_odd]), np.ascontiguousarray(vectors[:, is_odd])
