"""Which thumbnails of aligned faces were cut from one photo.

Landmarks move a little from one crop to the next. So a coarse search names a few candidates for
each face, and each of those is laid exactly over it before the two are compared.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from msdnn_mm.datasets.repeats import signatures

SIDE = 32
# From brows to mouth, which even a tight crop holds. The border leaves room to move.
INNER = slice(4, SIDE - 4)
# Correlations: of a candidate's signature, and of a match's detail once it is laid over.
# Two studio portraits of one man reach 0.96, and strangers less.
_CANDIDATE, MATCH = 0.75, 0.965
_CANDIDATES_KEPT = 3
_REFINEMENTS = 4
# How far landmarks move between crops, in pixels. The search blurs that away.
_JITTER = 1.0
# Blurs, in pixels. Detail lies between the first two, and its contrast is evened over the third.
_FINE, _COARSE, _NEIGHBOURHOOD = 0.7, 2.0, 3.0
# In grey levels. Fainter detail is mostly rounding, and is not raised to full contrast.
_FAINT = 2
_FACES_AT_ONCE = 256
_CENTRE = (SIDE - 1) / 2


def matching_faces(thumbnails: np.ndarray) -> np.ndarray:
    """(M, 2) index pairs that link the repeats among (N, SIDE, SIDE) grey thumbnails."""
    pairs = [np.empty((0, 2), dtype=np.int64)]
    for candidates, mirrored in _candidates(thumbnails):
        earlier, later = thumbnails[candidates.T]
        later[mirrored] = later[mirrored, :, ::-1]
        pairs.append(candidates[likeness(earlier, later) > MATCH])
    return np.concatenate(pairs)


def likeness(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """For each pair of thumbnails, the correlation of their detail where they fit best."""
    fixed, moving = _detail(fixed), _detail(moving)
    target, fitted = _inner(fixed), _laid_over(fixed, moving)
    lengths = np.linalg.norm(target, axis=1) * np.linalg.norm(fitted, axis=1)
    return (target * fitted).sum(axis=1) / np.maximum(lengths, 1)


def _candidates(thumbnails: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Blocks of pairs of a face and the earlier ones most like it, and which are mirrored.

    By looking only back, the first of many copies finds another crop that the rest would hide.
    """
    if len(thumbnails) < 2:
        return
    starts = range(0, len(thumbnails), _FACES_AT_ONCE)
    blocks = (thumbnails[start : start + _FACES_AT_ONCE] for start in starts)
    parts = [signatures(_blurred(block, _JITTER)[:, INNER, INNER]) for block in blocks]
    even, odd = (np.concatenate(part) for part in zip(*parts, strict=True))
    for start in starts:
        end = min(start + _FACES_AT_ONCE, len(thumbnails))
        later = np.arange(start, end)
        # Mirroring flips the sign of the odd part alone, so this scores both ways at once.
        scores = np.abs(odd[start:end] @ odd[:end].T)
        scores += even[start:end] @ even[:end].T
        scores[:, start:][later[:, None] <= later] = -1
        for _ in range(_CANDIDATES_KEPT):
            earlier = scores.argmax(axis=1)
            pairs = np.column_stack([earlier, later])[scores[later - start, earlier] > _CANDIDATE]
            scores[later - start, earlier] = -1
            if len(pairs):
                yield pairs, (odd[pairs[:, 0]] * odd[pairs[:, 1]]).sum(axis=1) < 0


def _detail(thumbnails: np.ndarray) -> np.ndarray:
    """Edges at an even contrast, so that tone does not count and skin counts as much as eyes."""
    pixels = thumbnails.astype(np.float32)
    edges = _blurred(pixels, _FINE) - _blurred(pixels, _COARSE)
    return edges / np.sqrt(_blurred(edges**2, _NEIGHBOURHOOD) + _FAINT**2)


def _laid_over(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """The inner pixels of ``moving`` under the affine map that fits best, by Lucas and Kanade."""
    down, across = _inner(np.indices((SIDE, SIDE), np.float32) - _CENTRE)
    points = np.stack([down, across, np.ones_like(down)])
    # How each pixel changes with each of the map's six numbers, as (N, 6, pixels).
    slopes = np.hstack([_inner(s)[:, None] * points for s in np.gradient(fixed, axis=(1, 2))])
    # The identity keeps this solvable for a face without edges.
    inverse = np.linalg.inv(slopes @ slopes.transpose(0, 2, 1) + np.eye(6, dtype=np.float32))
    maps = np.tile(np.eye(2, 3, dtype=np.float32), (len(fixed), 1, 1))
    target, fitted = _inner(fixed), _inner(moving)
    for _ in range(_REFINEMENTS):
        maps -= (inverse @ (slopes @ (fitted - target)[..., None])).reshape(-1, 2, 3)
        fitted = _sampled(moving, maps @ points + _CENTRE)
    return fitted


def _sampled(images: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each image's values, interpolated at its (2, count) rows and columns."""
    places = places.clip(0, SIDE - 1.001)
    whole = np.floor(places)
    down, across = (places - whole).transpose(1, 0, 2)
    corner = (whole[:, 0] * SIDE + whole[:, 1]).astype(np.intp)
    corner += np.arange(len(images))[:, None] * SIDE**2
    upper = images.take(corner) * (1 - across) + images.take(corner + 1) * across
    lower = images.take(corner + SIDE) * (1 - across) + images.take(corner + SIDE + 1) * across
    return upper * (1 - down) + lower * down


def _inner(images: np.ndarray) -> np.ndarray:
    return images[:, INNER, INNER].reshape(len(images), -1)


def _blurred(images: np.ndarray, sigma: float) -> np.ndarray:
    return _gaussian(sigma) @ images @ _gaussian(sigma).T


@cache
def _gaussian(sigma: float) -> np.ndarray:
    """The matrix that blurs each column."""
    steps = np.arange(SIDE)
    # The far tails are rounded to zero, since arithmetic on the tiniest floats is slow.
    weights = np.exp(-0.5 * ((steps - steps[:, None]) / sigma) ** 2).round(6)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
