"""Knowing a picture by its content, whatever its name and wherever it is.

A picture's identity is a hash of its file, then a mark that survives saving again, resizing and
mirroring: the signs of 192 frequencies of the whole and 48 of the middle, and for a plain picture
four colours. Checkpoints store identities, so how they are made must never change.
"""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from PIL import Image

from msdnn_mm.datasets.cache import KEY_BYTES, ImageCache, Lookup
from msdnn_mm.datasets.records import CONTENT_BYTES, Listing, Record
from msdnn_mm.faces.photos import read_photo
from msdnn_mm.utils.errors import InputError

THUMBNAIL_SIDE = 32
MIDDLE = slice(THUMBNAIL_SIDE // 4, -THUMBNAIL_SIDE // 4)
_WHOLE_BITS, _MIDDLE_BITS = 192, 48
_WHOLE_END, _SIGNS_END, _COLOUR_BYTES = _WHOLE_BITS // 8, (_WHOLE_BITS + _MIDDLE_BITS) // 8, 12
PICTURE_BYTES = CONTENT_BYTES + _SIGNS_END + _COLOUR_BYTES
_NOTE_BYTES = PICTURE_BYTES + 1
# The bits in which two copies may differ. The middle keeps apart two people before one backdrop.
_WHOLE_TOLERANCE, _MIDDLE_TOLERANCE, _COLOUR_TOLERANCE = 23, 7, 2
# A picture with this share of even ground, such as a drawing, has too few edges to go by them.
_PLAIN = 0.3
# A picture whose detail is under this many grey levels has no mark but rounding.
_BLANK = 0.25
_READ_AT_ONCE = 1 << 18
_MOST_GROUPS = 1 << 32
_BITS_SET = np.array([number.bit_count() for number in range(256)], np.uint8)


def identify(listing: Listing) -> Listing:
    """Give each record its ``picture``. One that cannot be read becomes a problem."""
    if all(record.picture for record in listing.records):
        return listing
    _, lookup = read_thumbnails(listing.records)
    records = [
        Record(*record[:5], note[:PICTURE_BYTES].tobytes())
        for record, note, row in zip(listing.records, lookup.notes, lookup.rows, strict=True)
        if row >= 0
    ]
    return replace(listing, records=records, problems=listing.problems + lookup.problems)


def read_thumbnails(records: Sequence[Record]) -> tuple[ImageCache, Lookup]:
    """Each file's grey thumbnail, noted with its identity and whether it is tiny."""
    store = ImageCache("pictures", None, (THUMBNAIL_SIDE,) * 2, "uint8", _NOTE_BYTES)
    return store, store.fill(records, _read, [_file_key(record.file) for record in records])


def are_tiny(records: Sequence[Record]) -> np.ndarray:
    """Whether each picture is no larger than its thumbnail, known without opening it again."""
    return read_thumbnails(records)[1].notes[:, PICTURE_BYTES] > 0


def joined_pictures(records: Iterable[Record]) -> bytes:
    """The records' identities, end to end."""
    return b"".join(record.picture for record in records)


def copies_among(pictures: bytes, known: bytes) -> np.ndarray:
    """For each of the joined identities ``pictures``, whether it is a copy of one in ``known``."""
    ours, theirs = _as_rows(pictures), _as_rows(known)
    hashes = [rows[:, :8].copy().view(np.uint64)[:, 0] for rows in (ours, theirs)]
    found = np.isin(hashes[0], hashes[1])
    unsettled = ours[~found]
    groups = np.zeros(len(unsettled), dtype=int), np.ones(len(theirs), dtype=int)
    found[~found] = _copies_in_later_groups(unsettled, theirs, *groups) >= 0
    return found


def copies_across(pictures: bytes, groups: np.ndarray) -> np.ndarray:
    """(N, 2) index pairs of copies in different groups: some of them, and none only if none is."""
    rows = _as_rows(pictures)
    copies = _copies_in_later_groups(rows, rows, groups, groups)
    return np.column_stack([np.arange(len(rows)), copies])[copies >= 0]


@cache
def middle_frequencies(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Cosine patterns as (count, side * side), lowest first, and which a mirror negates.

    Aligned faces all share their lowest frequencies, and saving again disturbs the highest.
    """
    down, across = np.mgrid[: side // 2, : side // 2].reshape(2, -1)
    radius = np.hypot(down, across)
    cosines = np.cos(np.pi * np.outer(range(side), np.arange(side) + 0.5) / side)
    basis = (cosines[down, :, None] * cosines[across, None]).reshape(len(radius), -1)
    basis *= radius[:, None] / np.linalg.norm(basis, axis=1, keepdims=True)
    order = np.argsort(down**2 + across**2, kind="stable")
    order = order[(radius[order] >= side / 8) & (radius[order] < side / 2)]
    return basis[order].astype(np.float32), across[order] % 2 == 1


@cache
def _mark_basis() -> tuple[np.ndarray, np.ndarray]:
    """The pattern behind each bit of a mark, and which bits a mirror flips."""
    whole, whole_odd = middle_frequencies(THUMBNAIL_SIDE)
    middle, middle_odd = middle_frequencies(THUMBNAIL_SIDE // 2)
    inset = np.zeros((len(middle), THUMBNAIL_SIDE, THUMBNAIL_SIDE), np.float32)
    inset[:, MIDDLE, MIDDLE] = middle.reshape(len(middle), THUMBNAIL_SIDE // 2, -1)
    patterns = [whole[:_WHOLE_BITS], inset[:_MIDDLE_BITS].reshape(_MIDDLE_BITS, -1)]
    return np.concatenate(patterns), np.append(whole_odd[:_WHOLE_BITS], middle_odd[:_MIDDLE_BITS])


def _file_key(file: str) -> bytes:
    """Changes whenever the file does, even if a copy kept its size and date. Empty if missing."""
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return b""
    stamp = f"{file}|{status.st_size}|{status.st_mtime_ns}|{status.st_ctime_ns}"
    return hashlib.blake2b(os.fsencode(stamp), digest_size=KEY_BYTES).digest()


def _read(record: Record) -> tuple[np.ndarray, bytes]:
    photo = read_photo(record.file, enough=8 * THUMBNAIL_SIDE)
    thumbnail = np.asarray(photo.convert("L").resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BOX))
    content = hashlib.sha256()
    try:
        with open(record.file, "rb", buffering=0) as stream:
            while block := stream.read(_READ_AT_ONCE):
                content.update(block)
    except OSError as error:
        raise InputError(f"{record.file} cannot be read ({error.strerror}).") from None
    identity = content.digest()[:CONTENT_BYTES] + _mark(photo, thumbnail.astype(np.float32))
    return thumbnail, identity + bytes([min(photo.size) <= THUMBNAIL_SIDE])


def _mark(photo: Image.Image, thumbnail: np.ndarray) -> bytes:
    strengths = _mark_basis()[0] @ thumbnail.ravel()
    if np.abs(strengths).sum() < _BLANK * THUMBNAIL_SIDE * len(strengths):
        return bytes(_SIGNS_END + _COLOUR_BYTES)
    steps = np.abs(thumbnail[:, 1:] - thumbnail[:, :-1])
    colours = bytes(_COLOUR_BYTES)
    if np.count_nonzero(steps <= 1) > _PLAIN * steps.size:
        colours = photo.resize((1, 4), Image.Resampling.BOX).tobytes()
    return np.packbits(strengths > 0).tobytes() + colours


def _as_rows(pictures: bytes) -> np.ndarray:
    return np.frombuffer(pictures, np.uint8).reshape(-1, PICTURE_BYTES)


def _copies_in_later_groups(
    pictures: np.ndarray, known: np.ndarray, groups: np.ndarray, known_groups: np.ndarray
) -> np.ndarray:
    """For each picture, the index of a known one with a near mark and a higher group, or -1.

    Only pairs that agree on one of twelve runs of 16 bits are compared. A copy nearly always
    does, and of other pairs about one in five thousand.
    """
    marks, known_marks = pictures[:, CONTENT_BYTES:], known[:, CONTENT_BYTES:]
    has_mark, usable = marks.any(axis=1), np.flatnonzero(known_marks.any(axis=1))
    mirrored = marks ^ np.pad(np.packbits(_mark_basis()[1]), (0, _COLOUR_BYTES))
    copies = np.full(len(marks), -1)
    for number in range(_WHOLE_END // 2):
        keys = _run_of(known_marks[usable], number) + known_groups[usable]
        order = np.argsort(keys, kind="stable")
        keys, candidates = keys[order], usable[order]
        for form in (marks, mirrored):
            run = _run_of(form, number)
            position = np.searchsorted(keys, run + groups, "right")
            end = np.searchsorted(keys, run + _MOST_GROUPS, "left")
            # Each mark steps through the known ones that share its run, until it finds a copy.
            waiting = np.flatnonzero(has_mark & (copies < 0) & (position < end))
            while len(waiting):
                others = candidates[position[waiting]]
                near = _are_near(form[waiting], known_marks[others])
                copies[waiting[near]] = others[near]
                position[waiting] += 1
                waiting = waiting[~near & (position[waiting] < end[waiting])]
    return copies


def _run_of(marks: np.ndarray, number: int) -> np.ndarray:
    """One run of each mark's bits, as a number with room to add a group's."""
    return (marks[:, 2 * number].astype(np.int64) * 256 + marks[:, 2 * number + 1]) * _MOST_GROUPS


def _are_near(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    differing = _BITS_SET[one[:, :_SIGNS_END] ^ other[:, :_SIGNS_END]]
    colours, other_colours = one[:, _SIGNS_END:], other[:, _SIGNS_END:]
    both_plain = colours.any(axis=1) & other_colours.any(axis=1)
    colour_gap = np.abs(colours.astype(np.int16) - other_colours).max(axis=1)
    return (
        (differing[:, :_WHOLE_END].sum(axis=1) <= _WHOLE_TOLERANCE)
        & (differing[:, _WHOLE_END:].sum(axis=1) <= _MIDDLE_TOLERANCE)
        & (~both_plain | (colour_gap <= _COLOUR_TOLERANCE))
    )
