"""The model card's tables: our models beside age-and-gender, on six sets.

Usage: MSDNN_DATA=... python benchmarks/accuracy.py {val,test} MODEL... [--work FOLDER]

A model is ``shipped``, ``large``, ``age-and-gender`` or a model file. Choose with ``val``, which
reads no test list. The four training sets go through ``msdnn test``, and all else through
``AgeEstimator``. Finished tests are kept in the work folder.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from photo_forms import as_jpeg, masked
from PIL import Image, ImageOps
from processes import measure

from msdnn_mm import AgeEstimator, Face
from msdnn_mm.datasets.locate import read_located
from msdnn_mm.datasets.names import UTKFACE_CODES
from msdnn_mm.datasets.ranges import RANGE
from msdnn_mm.datasets.records import Record
from msdnn_mm.evaluation.metrics import age_check_errors, mean_absolute_error, range_accuracy
from msdnn_mm.evaluation.runs import find_prediction_files, read_run
from msdnn_mm.faces.photos import read_photo
from msdnn_mm.formats.predictions import Run
from msdnn_mm.locations import SHIPPED_CONFIG, data_home
from msdnn_mm.utils.text import file_name

OTHER = "age-and-gender"
TRAINED_ON = {"utkface": "UTKFace", "aaf": "All-Age-Faces", "wiki": "WIKI", "afad": "AFAD"}
READY_CROPS = ("utkface", "afad")
NEVER_SEEN = {
    "val": {"FG-NET": "fgnet/all.csv"},
    "test": {"FG-NET": "fgnet_test/all.csv", "FairFace": "fairface/test.csv"},
}
FORMS = {
    "a JPEG re-save at quality 75": lambda photo: as_jpeg(photo, 75),
    "a mirror": ImageOps.mirror,
    "grey": ImageOps.grayscale,
}

Rows = Iterator[tuple[str, str]]


def listed(name: str) -> list[Record]:
    return read_located(data_home() / name).checked()


def central(faces: list[Face], photo: Image.Image) -> Face:
    def off_centre(face: Face) -> float:
        return float(np.hypot(*(np.add(face.box[:2], face.box[2:]) - photo.size)))

    return min(faces, key=lambda face: off_centre(face) - (face.box[2] - face.box[0]))


def main_faces(estimator: AgeEstimator, photos: list[Image.Image]) -> list[Face]:
    """The large, central face of each photo. One with none is scored whole."""
    return [
        central(faces or estimator.predict(photo, cropped=True), photo)
        for photo, faces in zip(photos, estimator.predict(photos), strict=True)
    ]


def as_run(records: Sequence[Record], faces: list[Face]) -> Run:
    ages, intervals = np.array([f.age for f in faces]), np.array([f.interval for f in faces])
    return Run.of(records, ages, intervals, {})


def runs_of(model: str, split: str, work: Path) -> dict[str, Run]:
    """A model's predictions on each set. Those that are saved are not made again."""
    saved = work / file_name(f"{model} {split}")
    lists = {title: f"{name}/{split}.csv" for name, title in TRAINED_ON.items()} | NEVER_SEEN[split]
    saved.mkdir(parents=True, exist_ok=True)
    for title, name in lists.items():
        if not (path := saved / f"{title}.json").exists():
            predictions(model, name, split, saved).save(path)
    return {title: read_run(saved / f"{title}.json") for title in lists}


def predictions(model: str, name: str, split: str, folder: Path) -> Run:
    records, source = listed(name), name.partition("/")[0]
    if model == OTHER:
        from outside_row import predict

        return Run.of(records, np.array(predict(records, source in READY_CROPS), float), None, {})
    if source not in TRAINED_ON:
        photos = [read_photo(record.file) for record in records]
        return as_run(records, main_faces(AgeEstimator(model), photos))
    if not (folder / "predictions").exists():
        options = ["--work-dir", folder, "--cfg-options", f"test_dataloader.dataset.split={split}"]
        measure("-m", "msdnn_mm", "test", SHIPPED_CONFIG, model, *options, log=folder / "log")
    runs = map(read_run, find_prediction_files([folder]))
    return next(run for run in runs if run.about["test_set"] == f"{source} {split}")


def only(run: Run, kept: np.ndarray) -> Run:
    intervals = None if run.intervals is None else run.intervals[kept]
    return replace(run, ages=run.ages[kept], predictions=run.predictions[kept], intervals=intervals)


def error(run: Run) -> str:
    bias = (run.predictions - run.ages).mean()
    return f"{mean_absolute_error(run.ages, run.predictions):.2f} ({bias:+.1f})"


def held(run: Run) -> str:
    if run.intervals is None:
        return ""
    lows, highs = run.intervals.T
    return f"{np.mean((lows <= run.ages) & (run.ages <= highs)):.0%} ({np.mean(highs - lows):.0f})"


def set_rows(runs: dict[str, Run]) -> Rows:
    exact = {title: run for title, run in runs.items() if RANGE not in run.labels}
    for title, run in exact.items():
        yield f"MAE (bias): {title}", error(run)
        if title == "UTKFace":
            yield "MAE (bias): its ages 21 to 60", error(only(run, abs(run.ages - 40.5) < 20))
    if run := runs.get("FairFace"):
        yield (
            "FairFace in the right range",
            f"{range_accuracy(run.labels[RANGE], run.predictions)[0]:.0f}%",
        )
    for mistake in ("under 13, estimated 18 or over", "over 25, estimated under 18"):
        for title, run in exact.items():
            share, count = age_check_errors(run.ages, run.predictions).get(mistake, (0, 0))
            if count >= 40:
                yield f"{mistake}: {title}, of {count:,}", f"{share:.1f}%"
    for title, run in exact.items():
        yield f"90% intervals hold (width): {title}", held(run)


def form_rows(model: str, split: str, sample: int) -> Rows:
    estimator, records = AgeEstimator(model), listed(f"aaf/{split}.csv")
    records = [records[i] for i in np.random.default_rng(0).permutation(len(records))[:sample]]
    photos = [read_photo(record.file) for record in records]
    faces = main_faces(estimator, photos)
    with_masks = [
        masked(p, f.landmarks) if f.landmarks else p for p, f in zip(photos, faces, strict=True)
    ]
    under_masks = as_run(records, main_faces(estimator, with_masks))
    yield "90% intervals hold (width): under a drawn mask", held(under_masks)
    yield "MAE (bias): adults under that mask", error(only(under_masks, under_masks.ages >= 18))
    for name, form in FORMS.items():
        changed = main_faces(estimator, list(map(form, photos)))
        moved = [abs(a.age - b.age) for a, b in zip(faces, changed, strict=True)]
        yield f"years moved, 95th percentile: {name}", f"{np.percentile(moved, 95):.1f}"


def group_rows(run: Run) -> Rows:
    groups = {f"{low} to {low + 9}": run.ages // 10 == low // 10 for low in range(0, 100, 10)}
    for label, names in UTKFACE_CODES.items():
        named = np.array([names.get(code, code) for code in run.labels[label]])
        groups |= {name: named == name for name in names.values()}
    for name, kept in groups.items():
        group = only(run, kept)
        yield f"{name}, {kept.sum():,}", "; ".join(filter(None, [error(group), held(group)]))


def print_table(title: str, columns: dict[str, dict[str, str]]) -> None:
    print(f"| {title} | {' | '.join(columns)} |\n| --- |{' ---: |' * len(columns)}")
    for row in dict.fromkeys(row for column in columns.values() for row in column):
        print(f"| {row} | {' | '.join(column.get(row, '') for column in columns.values())} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=NEVER_SEEN)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--work", type=Path, default=Path("work_dirs/accuracy"))
    parser.add_argument("--sample", type=int, default=400, help="photos to mask and to spoil")
    options, by_set, by_group = parser.parse_args(), {}, {}
    for model in options.models:
        runs = runs_of(model, options.split, options.work)
        by_set[model] = dict(set_rows(runs))
        if model != OTHER:
            by_set[model] |= dict(form_rows(model, options.split, options.sample))
            by_group[model] = dict(group_rows(runs["UTKFace"]))
    print_table(f"{options.split} lists", by_set)
    print_table("UTKFace's group, images", by_group)


if __name__ == "__main__":
    main()
