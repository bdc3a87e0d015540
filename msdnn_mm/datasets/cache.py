"""An append-only store of one array for each image, safe against kills and parallel builders."""

import hashlib
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from filelock import FileLock
from PIL import Image
from platformdirs import user_cache_path
from tqdm import tqdm

from msdnn_mm.datasets.records import Record
from msdnn_mm.faces.photos import read_photo
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import digest
from msdnn_mm.utils.parallel import ordered_map

# Part of every folder's name: raise it when detection, alignment or this layout changes.
VERSION = 2
_KEY_BYTES = 16
_ENTRY_BYTES = _KEY_BYTES + 1
_COMMIT_EVERY = 256

Compute = Callable[[Image.Image], tuple[np.ndarray, bool]]


def cache_root() -> Path:
    """``$MSDNN_CACHE``, or the user's cache folder."""
    return Path(os.environ.get("MSDNN_CACHE") or user_cache_path("msdnn_mm")).expanduser()


def file_key(file: str) -> bytes:
    """Changes whenever the file does, even if a copy kept its size and date. Empty if missing."""
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return b""
    stamp = f"{file}|{status.st_size}|{status.st_mtime_ns}|{status.st_ctime_ns}"
    return hashlib.blake2b(os.fsencode(stamp), digest_size=_KEY_BYTES).digest()


@dataclass(frozen=True)
class Lookup:
    """For each record, its row (-1 if unreadable) and the flag that came with it."""

    rows: np.ndarray
    flags: np.ndarray
    problems: list[str]


class ImageCache:
    """Rows in one flat file, and an index that names a row only once it is on disk.

    Args:
        kind: What is stored; names the folder and the progress bar.
        settings: All that the rows depend on besides the image.
        shape: The shape of one row.
        dtype: Its element type.
    """

    def __init__(self, kind: str, settings: object, shape: tuple[int, ...], dtype: str) -> None:
        self.folder = cache_root() / f"{kind}-{digest([VERSION, settings, shape, dtype])}"
        self._kind, self._shape, self._dtype = kind, shape, dtype
        self._row_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        self._data, self._index = self.folder / "rows.bin", self.folder / "index.bin"

    def fill(self, records: Sequence[Record], compute: Compute) -> Lookup:
        """Compute the rows that are missing, and say where every record's row is."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)  # It holds faces.
        keys = [file_key(record.file) for record in records]
        with FileLock(self.folder / "lock"):
            known, flags = self._recover()
            missing = {k: r for k, r in zip(keys, records, strict=True) if k and k not in known}
            errors = {}
            if missing:
                errors = self._append(missing, compute)
                known, flags = self._recover()
        rows = np.array([known.get(key, -1) for key in keys], dtype=np.int64)
        problems = [
            f"{records[i].origin}: {errors.get(keys[i], f'{records[i].file} is missing.')}"
            for i in np.flatnonzero(rows < 0).tolist()
        ]
        return Lookup(rows, np.append(flags, 0)[rows].astype(bool), problems)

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
        count = self._index.stat().st_size // _ENTRY_BYTES
        if not count:
            return np.empty((0, *self._shape), self._dtype)
        return np.asarray(np.memmap(self._data, self._dtype, "r", shape=(count, *self._shape)))

    def _recover(self) -> tuple[dict[bytes, int], np.ndarray]:
        """Cut off whatever a killed writer left unfinished, and read the index."""
        self._data.touch()
        self._index.touch()
        index = self._index.read_bytes()
        count = min(len(index) // _ENTRY_BYTES, self._data.stat().st_size // self._row_bytes)
        os.truncate(self._index, count * _ENTRY_BYTES)
        os.truncate(self._data, count * self._row_bytes)
        known = {
            index[row * _ENTRY_BYTES : (row + 1) * _ENTRY_BYTES - 1]: row for row in range(count)
        }
        return known, np.frombuffer(index, np.uint8)[_KEY_BYTES::_ENTRY_BYTES][:count]

    def _append(self, missing: dict[bytes, Record], compute: Compute) -> dict[bytes, str]:
        def attempt(key: bytes) -> tuple[bytes, tuple[np.ndarray, bool] | str]:
            try:
                return key, compute(read_photo(missing[key].file))
            except InputError as error:
                return key, str(error)

        errors = {}
        results = iter(
            tqdm(
                ordered_map(attempt, missing), self._kind, len(missing), unit="image", mininterval=1
            )
        )
        try:
            with self._data.open("ab") as data, self._index.open("ab") as index:
                while chunk := list(islice(results, _COMMIT_EVERY)):
                    entries = b""
                    for key, result in chunk:
                        if isinstance(result, str):
                            errors[key] = result
                        else:
                            data.write(result[0].astype(self._dtype, copy=False).tobytes())
                            entries += key + bytes([result[1]])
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
