"""Matching listed paths to the files on disk."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msdnn_mm.datasets.names import Naming
from msdnn_mm.datasets.records import MAX_AGE, Listing, Record, age_problem, read_list
from msdnn_mm.datasets.tables import fold
from msdnn_mm.faces.photos import find_photos

# The share of a published list that a user's copy may lack.
ABSENT_ALLOWANCE = 0.01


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
                self._folders[folder][fold(entry)].append(entry)
        entries = self._folders[folder].get(fold(name), [])
        return [f"{folder}{os.sep}{entry}" for entry in ([name] if name in entries else entries)]


def read_located(path: Path, keep_absent: bool = False) -> Listing:
    """Read a list, and find each image relative to the list's folder.

    With ``keep_absent``, an image that is gone is a record with no file, and not a problem.
    """
    listing, finder = read_list(path), _Finder(path.parent)
    matches = [finder.find(record.path) or [""] * keep_absent for record in listing.records]
    return _attach(listing, matches, 0)


def files_by_key(root: Path, naming: Naming) -> dict[str, list[str]]:
    """The images anywhere under ``root``, by the part of their paths that all copies share."""
    on_disk = defaultdict(list)
    for file in map(str, find_photos(root.resolve())):
        on_disk[naming.key(file)].append(file)
    return on_disk


def locate_published(listing: Listing, on_disk: dict[str, list[str]], naming: Naming) -> Listing:
    """Find a published list's images; a few may be absent."""
    matches = [on_disk.get(naming.key(record.path), []) for record in listing.records]
    return _attach(listing, matches, ABSENT_ALLOWANCE)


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


def _attach(listing: Listing, matches: Sequence[list[str]], allowance: float) -> Listing:
    absent = sum(not files for files in matches)
    records, problems = [], list(listing.problems)
    for record, files in zip(listing.records, matches, strict=True):
        if len(files) == 1:
            records.append(Record(*record[:4], files[0]))
        elif files:
            problems.append(f"{record.origin}: {record.path} could be {' or '.join(files)}.")
        elif absent > allowance * len(matches):
            problems.append(f"{record.origin}: {record.path} is missing.")
    return replace(listing, records=records, problems=problems, absent=absent)
