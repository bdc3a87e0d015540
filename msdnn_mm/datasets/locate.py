"""Matching listed paths to the files on disk."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath

from msdnn_mm.datasets.lists import read_list
from msdnn_mm.datasets.names import Naming
from msdnn_mm.datasets.records import MAX_AGE, Listing, Record, age_problem
from msdnn_mm.faces.photos import find_photos
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.text import caseless

# The share of a published list that a user's copy may lack.
ABSENT_ALLOWANCE = 0.01
# How many missing paths are tried elsewhere, and among how many files.
_TRIED, _SEARCHED = 1000, 200_000


class _Finder:
    """Finds paths whatever their letter case or Unicode form, listing each folder once."""

    def __init__(self, root: Path) -> None:
        self._root = str(root.resolve())
        self._folders: dict[str, dict[str, list[str]]] = {}
        self._parents: dict[str, str] = {}

    def find(self, listed: str) -> list[str]:
        parent, slash, name = listed.rpartition("/")
        if parent + slash not in self._parents:
            self._parents[parent + slash] = self._find_folder(parent + slash)
        return self._entries(self._parents[parent + slash], name)

    def _find_folder(self, listed: str) -> str:
        folder = os.path.abspath(os.path.join(self._root, listed))
        if os.path.isdir(folder):
            return os.path.realpath(folder)
        parent, name = os.path.split(folder)
        found = self._entries(self._find_folder(parent), name) if name else []
        return os.path.realpath(found[0]) if len(found) == 1 else folder

    def _entries(self, folder: str, name: str) -> list[str]:
        if folder not in self._folders:
            self._folders[folder] = defaultdict(list)
            for entry in os.listdir(folder) if os.path.isdir(folder) else ():
                self._folders[folder][caseless(entry)].append(entry)
        entries = self._folders[folder].get(caseless(name), [])
        return [f"{folder}{os.sep}{entry}" for entry in ([name] if name in entries else entries)]


def read_located(path: Path) -> Listing:
    """Read one list, and find its images."""
    return locate(read_list(path), path.parent)


def locate(
    listing: Listing, folder: Path, moved_to: Sequence[Path] = (), keep_absent: bool = False
) -> Listing:
    """Find each image relative to ``folder``.

    Args:
        listing: Records with paths as they were listed.
        folder: The list's folder.
        moved_to: Where the images may be now, if a saved list's paths no longer lead to them.
        keep_absent: Whether an image that is gone is a record with no file, and not a problem.
    """
    finder = _Finder(folder)
    matches = [finder.find(record.path) for record in listing.records]
    for root in moved_to if not any(matches) else ():
        found = _find_moved([record.path for record in listing.records], _Finder(root))
        matches = [old or new for old, new in zip(matches, found, strict=True)]
    if keep_absent:
        matches = [files or [""] for files in matches]
    return _attach(listing, matches, 0, folder)


def files_by_key(root: Path, naming: Naming) -> dict[str, list[str]]:
    """The images anywhere under ``root``, by the part of their paths that all copies share."""
    on_disk = defaultdict(list)
    for file in map(str, find_photos(root.resolve())):
        on_disk[naming.key(file)].append(file)
    return on_disk


def locate_published(
    listing: Listing, on_disk: dict[str, list[str]], naming: Naming, root: Path
) -> Listing:
    """Find a published list's images; a few may be absent."""
    matches = [on_disk.get(naming.key(record.path), []) for record in listing.records]
    return _attach(listing, matches, ABSENT_ALLOWANCE, root)


def scan(root: Path, naming: Naming) -> Listing:
    """Every image under ``root``, labelled from its name."""
    listing, root = Listing([], protocol=f"all of {root}"), root.resolve()
    for file in map(str, find_photos(root)):
        labels = naming.labels(file)
        age = labels.pop("age", None)
        if age is None:
            listing.problems.append(f"{file}: this name is not in the set's form.")
        elif float(age) > MAX_AGE:
            listing.problems.append(age_problem(file, age))
        else:
            path = file[len(str(root)) + 1 :].replace(os.sep, "/")
            listing.records.append(Record(path, float(age), labels, str(root), file))
    return listing


def _find_moved(paths: Sequence[str], finder: _Finder) -> list[list[str]]:
    """Each path without the leading folders that led to the images' old place."""
    shared = os.path.commonprefix(paths).split("/")[:-1]  # noqa: RUF071
    for depth in range(len(shared) + 1):
        start = sum(len(name) + 1 for name in shared[:depth])
        if ".." not in shared[depth:] and any(finder.find(p[start:]) for p in paths[:_TRIED]):
            return [finder.find(path[start:]) for path in paths]
    return [[] for _ in paths]


def _likely_cause(missing: Sequence[str], folder: Path) -> str:
    """Why many images are missing, from where a file with one of their names is."""
    listed = {caseless(PurePosixPath(path).stem): path for path in missing[:_TRIED]}
    listed |= {caseless(PurePosixPath(path).name): path for path in missing[:_TRIED]}
    with suppress(InputError):
        for file in islice(find_photos(folder), _SEARCHED):
            if path := listed.get(caseless(file.stem)):
                there = file.relative_to(folder).as_posix()
                same_name = caseless(file.name) == caseless(PurePosixPath(path).name)
                fault = "folder" if same_name else "suffix"
                return f"The paths seem to have the wrong {fault}: {path} may be {there}."
    return f"Paths start from {folder}, so the images are elsewhere or not all unpacked."


def _attach(
    listing: Listing, matches: Sequence[list[str]], allowance: float, folder: Path
) -> Listing:
    missing = [r.path for r, files in zip(listing.records, matches, strict=True) if not files]
    absent, records, problems = len(missing), [], list(listing.problems)
    if absent > max(allowance * len(matches), 2):
        count = f"{absent:,} of the {len(matches):,} images in {listing.protocol} are missing."
        problems.insert(0, f"{count} {_likely_cause(missing, folder)}")
    for record, files in zip(listing.records, matches, strict=True):
        if len(files) == 1:
            records.append(Record(*record[:4], files[0]))
        elif files:
            problems.append(f"{record.origin}: {record.path} could be {' or '.join(files)}.")
        elif absent > allowance * len(matches):
            problems.append(f"{record.origin}: {record.path} is missing.")
    return replace(listing, records=records, problems=problems, absent=absent)
