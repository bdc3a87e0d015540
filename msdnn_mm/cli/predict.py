"""``msdnn predict``."""

import argparse
import json
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

from PIL import Image, ImageDraw

from msdnn_mm.faces.drawing import COLOUR, draw_label, encode_picture
from msdnn_mm.faces.photos import SUFFIXES, find_photos, read_photo
from msdnn_mm.formats.calibration import DEFAULT_LEVEL
from msdnn_mm.inference.estimator import AgeEstimator
from msdnn_mm.inference.results import Face
from msdnn_mm.locations import find_weights
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import atomic_open, check_outputs, printable, write_results, write_rows
from msdnn_mm.utils.parallel import ordered_map

Result = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="photos, or folders to search")
    add("--model", default="shipped", help="an exported model, checkpoint or work folder")
    add("--out", type=Path, help="write the results to this file, and show the table")
    add("--format", choices=("table", "csv", "jsonl"), help="of --out if given, else of the screen")
    add("--cropped", action="store_true", help="each image is one face crop: skip detection")
    add("--draw", type=Path, metavar="DIR", help="save annotated copies here")
    add("--level", type=float, default=DEFAULT_LEVEL, help="of the intervals (default 0.9)")
    add(
        "--at-least",
        type=float,
        default=18,
        metavar="AGE",
        help="give the probability of this age or over (default 18)",
    )
    add("--min-face", type=float, metavar="PIXELS", help="the smallest face to look for")
    add("--device", help="cpu or cuda")
    add("--overwrite", action="store_true", help="replace earlier results")


def run(options: argparse.Namespace) -> int:
    _check_destinations(options)
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # We have our own limit.
    estimator = AgeEstimator(
        options.model, level=options.level, min_face=options.min_face, device=options.device
    )
    results = ordered_map(lambda path: _process(path, estimator, options), _photos(options))
    out, count, failed = options.out, 0, 0
    with atomic_open(out) if out else nullcontext(sys.stdout) as stream:
        stored = "jsonl" if out and out.suffix.lower() == ".jsonl" else "csv" if out else "table"
        targets = [(stream, options.format or stored)] + [(sys.stdout, "table")] * bool(out)
        progress = _progress(options)
        for count, result in enumerate(results, 1):
            failed += bool(result["error"])
            with progress.external_write_mode() if progress is not None else nullcontext():
                for target, form in targets:
                    _WRITERS[form](target, result, options.at_least if count == 1 else None)
            if progress is not None:
                progress.update()
        if not count:
            raise InputError(f"There are no photos in {', '.join(map(str, options.paths))}.")
    if failed:
        print(f"{failed} of {count} files failed.", file=sys.stderr)
    return int(bool(failed))


def _check_destinations(options: argparse.Namespace) -> None:
    if options.out:
        if options.out.suffix.lower() in SUFFIXES:
            raise InputError(f"{options.out} is a picture's name. --out writes .csv or .jsonl.")
        check_outputs(
            [options.out], [*options.paths, find_weights(options.model)], options.overwrite
        )
    if options.draw:
        for path in options.paths:
            if path.resolve().is_relative_to(options.draw.resolve()):
                raise InputError(f"{options.draw} holds the input {path}. Draw somewhere else.")
        folders = [os.path.abspath(p if p.is_dir() else p.parent) for p in options.paths]
        options.shared_folder = os.path.commonpath(folders)


def _photos(options: argparse.Namespace) -> Iterator[Path]:
    drawn = options.draw and options.draw.resolve()
    for path in options.paths:
        for photo in find_photos(path) if path.is_dir() else [path]:
            if not (drawn and photo.resolve().is_relative_to(drawn)):
                yield photo


def _progress(options: argparse.Namespace) -> Any:
    if not sys.stderr.isatty() or (len(options.paths) == 1 and not options.paths[0].is_dir()):
        return None
    from tqdm import tqdm  # A tenth of the whole run for a single photo.

    return tqdm(total=sum(1 for _ in _photos(options)), unit="photo", leave=False)


def _process(path: Path, estimator: AgeEstimator, options: argparse.Namespace) -> Result:
    result: Result = {"path": str(path), "faces": [], "error": None}
    try:
        picture = read_photo(path)
        faces = estimator.predict(picture, cropped=options.cropped)
        result["faces"] = [_as_data(face, options.at_least) for face in faces]
        if options.draw:
            _draw(picture, faces, path, options)
    except InputError as error:
        result["error"] = str(error)
        print(printable(str(error)), file=sys.stderr)
    return result


def _as_data(face: Face, at_least: float) -> Result:
    chance = face.interval and {f"{at_least:g}": round(face.probability_at_least(at_least), 4)}
    return {
        "box": [round(edge, 1) for edge in face.box],
        "age": round(face.age, 3),
        "interval": face.interval and [round(bound, 2) for bound in face.interval],
        "probability_at_least": chance,
        "score": face.score and round(face.score, 4),
        "landmarks": face.landmarks and [[round(x, 1), round(y, 1)] for x, y in face.landmarks],
    }


def _draw(picture: Image.Image, faces: list[Face], path: Path, options: argparse.Namespace) -> None:
    for face in faces:
        ImageDraw.Draw(picture).rectangle(face.box, None, COLOUR, max(2, min(picture.size) // 300))
        bounds = " ({:.0f}-{:.0f})".format(*face.interval) if face.interval else ""
        draw_label(picture, face.box[:2], f"{face.age:.0f}{bounds}")
    # The whole name is kept, so that a.png and a.jpg stay two pictures.
    target = options.draw / f"{os.path.relpath(path, options.shared_folder)}.jpg"
    write_results({target: encode_picture(picture, "JPEG")}, [path], options.overwrite)


def _write_jsonl(stream: IO[str], result: Result, header_age: float | None) -> None:
    stream.write(json.dumps(result) + "\n")


def _write_csv(stream: IO[str], result: Result, header_age: float | None) -> None:
    if header_age is not None:
        measures = ["age", "low", "high", f"probability_at_least_{header_age:g}", "score"]
        write_rows(stream, [["path", "x1", "y1", "x2", "y2", *measures, "error"]])
    rows = [[*face["box"], *_measures(face), face["score"]] for face in result["faces"]]
    write_rows(stream, ([result["path"], *row, result["error"]] for row in rows or [[None] * 9]))


def _write_table(stream: IO[str], result: Result, header_age: float | None) -> None:
    line = "{:>5}  {:>11}  {:>8}  {:<22}  {}\n".format
    if header_age is not None:
        stream.write(line("age", "interval", f"P({header_age:g}+)", "box", "path"))
    path = printable(result["path"])
    for face in result["faces"]:
        age, low, high, chance = _measures(face)
        known = (f"{low:.0f} to {high:.0f}", f"{chance:.1%}") if face["interval"] else ("", "")
        stream.write(line(f"{age:.1f}", *known, " ".join(f"{v:.0f}" for v in face["box"]), path))
    if not result["faces"]:
        stream.write(line("-", "", "", "error" if result["error"] else "no face", path))


def _measures(face: Result) -> list[Any]:
    if not face["interval"]:
        return [face["age"], None, None, None]
    return [face["age"], *face["interval"], *face["probability_at_least"].values()]


_WRITERS = {"table": _write_table, "csv": _write_csv, "jsonl": _write_jsonl}
