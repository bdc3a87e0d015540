"""IMDB-WIKI's MATLAB files."""

from collections import Counter
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.utils.errors import InputError

# MATLAB counts days from the year 0, and Python from the year 1.
_MATLAB_DAYS = 366
_OLDEST, _LOWEST_FACE_SCORE = 100, 1.0
_GENDERS = {0.0: "female", 1.0: "male"}
_FIELDS = ("full_path", "name", "dob", "photo_taken", "gender", "face_score", "second_face_score")


def read_mat(path: Path) -> Listing:
    """The entries of ``wiki.mat`` or ``imdb.mat`` that are not known junk, with those counted."""
    from scipy.io import loadmat  # It takes longer to import than most lists take to read.

    try:
        stored = loadmat(path, simplify_cells=True)[path.stem.lower()]
        rows = list(zip(*(np.atleast_1d(stored[field]) for field in _FIELDS), strict=True))
    except Exception as error:  # SciPy's readers fail in many ways on a damaged file.
        raise InputError(f"{path} is damaged or not IMDB-WIKI's. Unpack it again.") from error
    listing, junk = Listing([], protocol=str(path)), Counter[str]()
    for number, (file, name, born, taken, gender, score, second_score) in enumerate(rows, 1):
        age = _age(born, taken)
        if reason := _fault(age, score, second_score):
            junk[reason] += 1
        else:
            subject = name if isinstance(name, str) else ""
            labels = {"subject": subject, "gender": _GENDERS.get(float(gender), "")}
            listing.records.append(Record(str(file), age, labels, f"{path}, entry {number}"))
    listing.left_out = dict(junk)
    return listing


def _age(born: Any, taken: Any) -> float:
    """Whole years, for a photo taken on 1 July, as the set's authors assume."""
    if not _MATLAB_DAYS < born <= date.max.toordinal():
        return np.nan
    birthday = date.fromordinal(int(born) - _MATLAB_DAYS)
    return float(int(taken) - birthday.year - ((birthday.month, birthday.day) > (7, 1)))


def _fault(age: float, score: float, second_score: float) -> str:
    if not np.isfinite(score):
        return "with no face"
    if score < _LOWEST_FACE_SCORE:
        return "with a doubtful face"
    if second_score > 0:
        return "with a second face"
    return "" if 0 <= age <= _OLDEST else "with an impossible age"
