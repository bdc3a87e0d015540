"""An append-only store of one array for each image, safe against kills and parallel builders."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from msdnn_mm.datasets.records import Record
from msdnn_mm.locations import cache_root
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import digest
from msdnn_mm.utils.parallel import in_groups, ordered_map

# Part of every folder's name: raise it when this layout changes.
VERSION = 3
KEY_BYTES = 16
_COMMIT_EVERY = 256
# Handing a small image to a thread costs as much as reading it, so they go a few at a time.
_IMAGES_PER_TASK = 8

# A record's row, and the note to keep with it.
Row = tuple[np.ndarray, bytes]
Compute = Callable[[Record], Row]
# For each of some records in order, its row or what is wrong with it.
ComputeAll = Callable[[list[Record]], Iterable[Row | str]]


@dataclass(frozen=True)
class Lookup:
    """For each record, its row (-1 if unreadable) and that row's note, as (N, note_bytes)."""

    rows: np.ndarray
    notes: np.ndarray
    problems: list[str]


class ImageCache:
    """Rows in one flat file, and an index that names a row only once it is on disk.

    Args:
        kind: What is stored; names the folder and the progress bar.
        settings: All that the rows depend on besides the image.
        shape: The shape of one row.
        dtype: Its element type.
        note_bytes: The size of a row's note, which can be had without reading the row.
    """

    def __init__(
        self, kind: str, settings: object, shape: tuple[int, ...], dtype: str, note_bytes: int = 1
    ) -> None:
        layout = [VERSION, settings, shape, dtype, note_bytes]
        self.folder = cache_root() / f"{kind}-{digest(layout)}"
        self._kind, self._shape, self._dtype = kind, shape, dtype
        self._row_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        self._entry_bytes = KEY_BYTES + note_bytes
        self._data, self._index = self.folder / "rows.bin", self.folder / "index.bin"

    def fill(
        self, records: Sequence[Record], compute: Compute, keys: Sequence[bytes] | None = None
    ) -> Lookup:
        """Compute the rows that are missing, and say where every record's row is.

        Rows go by their file's content, unless other ``keys`` are given. So a photo that is
        moved or renamed keeps its row.
        """
        return self.fill_together(records, partial(_on_every_core, compute), keys)

    def fill_together(
        self, records: Sequence[Record], compute: ComputeAll, keys: Sequence[bytes] | None = None
    ) -> Lookup:
        """Like :meth:`fill`, for work that is quicker in batches."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)  # It holds faces.
        keys = keys or [record.content for record in records]
        with FileLock(self.folder / "lock"):
            known, notes = self._recover()
            missing = {k: r for k, r in zip(keys, records, strict=True) if k and k not in known}
            errors = {}
            if missing:
                errors = self._append(missing, compute)
                known, notes = self._recover()
        rows = np.array([known.get(key, -1) for key in keys], dtype=np.int64)
        problems = [
            f"{records[i].origin}: {errors.get(keys[i], f'{records[i].file} is missing.')}"
            for i in np.flatnonzero(rows < 0).tolist()
        ]
        with_blank_last = np.pad(notes, ((0, 1), (0, 0)))
        return Lookup(rows, with_blank_last[rows], problems)

    def read(self, row: int) -> np.ndarray:
        """One row. Through a map, one that is not in memory costs twice as much."""
        values = np.empty(self._shape, self._dtype)
        with open(self._data, "rb", buffering=0) as data:
            data.seek(row * self._row_bytes)
            if data.readinto(values.data) != self._row_bytes:
                raise InputError(f"The cache in {self.folder} was changed while in use. Run again.")
        return values

    def open(self) -> np.ndarray:
        """All rows, mapped from disk."""
        count = self._index.stat().st_size // self._entry_bytes
        if not count:
            return np.empty((0, *self._shape), self._dtype)
        return np.asarray(np.memmap(self._data, self._dtype, "r", shape=(count, *self._shape)))

    def _recover(self) -> tuple[dict[bytes, int], np.ndarray]:
        """Cut off whatever a killed writer left unfinished; give each key's row, and the notes."""
        self._data.touch()
        self._index.touch()
        index, size = self._index.read_bytes(), self._entry_bytes
        count = min(len(index) // size, self._data.stat().st_size // self._row_bytes)
        os.truncate(self._index, count * size)
        os.truncate(self._data, count * self._row_bytes)
        known = {index[row * size : row * size + KEY_BYTES]: row for row in range(count)}
        entries = np.frombuffer(index, np.uint8, count * size).reshape(count, size)
        return known, entries[:, KEY_BYTES:]

    def _append(self, missing: dict[bytes, Record], compute: ComputeAll) -> dict[bytes, str]:
        errors, done = {}, zip(missing, compute(list(missing.values())), strict=True)
        results = tqdm(done, self._kind, len(missing), unit="image", mininterval=1, delay=1)
        try:
            with self._data.open("ab") as data, self._index.open("ab") as index:
                for chunk in in_groups(results, _COMMIT_EVERY):
                    entries = b""
                    for key, result in chunk:
                        if isinstance(result, str):
                            errors[key] = result
                        else:
                            row, note = result
                            data.write(row.astype(self._dtype, copy=False).tobytes())
                            entries += key + note
                    data.flush()
                    os.fsync(data.fileno())
                    index.write(entries)
                    index.flush()
        except OSError as error:
            raise InputError(
                f"The cache in {self.folder} cannot be written ({error.strerror}). Free some space "
                "or set MSDNN_CACHE, then run again; what is finished is kept."
            ) from None
        return errors


def _on_every_core(compute: Compute, records: list[Record]) -> Iterator[Row | str]:
    def attempt(record: Record) -> Row | str:
        try:
            return compute(record)
        except InputError as error:
            return str(error)

    tasks = in_groups(records, _IMAGES_PER_TASK)
    return chain.from_iterable(ordered_map(lambda task: list(map(attempt, task)), tasks))
