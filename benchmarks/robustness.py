"""How far the form of a photo moves its age.

Usage: python benchmarks/robustness.py {photos,boxes,crops} LIST.csv [--model M] [--only WORD ...]

``photos`` detects the face in each form of raw photos. ``boxes`` hands the estimator its box.
``crops`` takes a list of ready crops. Each row compares a form with the photo as it was taken.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from photo_forms import CROP_FORMS, LIGHT_FORMS, PHOTO_FORMS, Form

from msdnn_mm import AgeEstimator
from msdnn_mm.datasets.locate import read_located
from msdnn_mm.faces.photos import read_photo
from msdnn_mm.inference.results import Face
from msdnn_mm.utils.parallel import ordered_map

FORMS = {"photos": PHOTO_FORMS, "boxes": LIGHT_FORMS, "crops": CROP_FORMS}
CHILD, ADULT = 13, 18
HEADING = """\
| form | found % | moved | children moved | children called adult | MAE | bias |
| --- | ---: | ---: | ---: | ---: | ---: | ---: |"""


def first_ages(results: Iterable[list[Face]]) -> np.ndarray:
    return np.array([faces[0].age if faces else np.nan for faces in results])


def mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def print_row(name: str, ages: np.ndarray, as_taken: np.ndarray, truth: np.ndarray) -> None:
    found, children, moved = ~np.isnan(ages), truth < CHILD, np.abs(ages - as_taken)
    print(
        f"| {name} | {100 * found.mean():.1f} | {mean(moved):.2f} | {mean(moved[children]):.2f} "
        f"| {np.sum(ages[children] >= ADULT)} of {found[children].sum()} "
        f"| {mean(np.abs(ages - truth)):.2f} | {mean(ages - truth):+.2f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=FORMS)
    parser.add_argument("list", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--only", nargs="+", default=[""], help="forms with one of these words")
    args = parser.parse_args()
    records, estimator = read_located(args.list).checked(), AgeEstimator(args.model)
    cropped, truth = args.kind == "crops", np.array([record.age for record in records])
    originals = estimator.predict([record.file for record in records], cropped=cropped)

    def in_form(form: Form, index: int) -> list[Face]:
        # A form is made round the face, so a photo in which none was found counts as missed.
        if not originals[index]:
            return []
        box = originals[index][0].box
        photo = form(read_photo(records[index].file), box)
        return estimator.predict(photo, [box] if args.kind == "boxes" else None, cropped=cropped)

    print(HEADING)
    as_taken = first_ages(originals)
    print_row("as taken", as_taken, as_taken, truth)
    for name, form in FORMS[args.kind].items():
        if any(word in name for word in args.only):
            results = ordered_map(lambda i, form=form: in_form(form, i), range(len(records)))
            print_row(name, first_ages(results), as_taken, truth)


if __name__ == "__main__":
    main()
