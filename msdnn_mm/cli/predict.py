"""``msdnn predict``."""

import argparse
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from PIL import Image

from msdnn_mm.faces.drawing import encode_picture
from msdnn_mm.faces.photos import SUFFIXES, find_photos, read_photo
from msdnn_mm.formats.calibration import DEFAULT_LEVEL
from msdnn_mm.inference.annotation import draw_faces
from msdnn_mm.inference.claims import Evidence
from msdnn_mm.inference.estimator import FACES_AT_ONCE, AgeEstimator
from msdnn_mm.inference.results import ADULT_AGE, Face
from msdnn_mm.inference.writers import WRITERS, PhotoResult, ResultWriter
from msdnn_mm.utils.console import output_reader_gone
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import check_outputs, printable, spooled_open, write_results
from msdnn_mm.utils.parallel import in_groups, ordered_map
from msdnn_mm.utils.text import file_name
from msdnn_mm.weights.model_file import find_weights


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="photos, or folders to search")
    add("--model", default="shipped", help="an exported model, checkpoint or work folder")
    add("--out", type=Path, help="write the results to this file, and show the table")
    add("--format", choices=WRITERS, help="of --out if given, else of the screen")
    add("--cropped", action="store_true", help="each image is one face crop: skip detection")
    add("--draw", type=Path, metavar="DIR", help="save annotated copies here")
    add("--level", type=float, default=DEFAULT_LEVEL, help="of the intervals (default 0.9)")
    add(
        "--at-least",
        type=float,
        default=ADULT_AGE,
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
    # A drawing needs its whole picture kept, so those go one at a time.
    groups = in_groups(
        _photos(options), FACES_AT_ONCE if options.cropped and not options.draw else 1
    )
    results = chain.from_iterable(ordered_map(partial(_process_all, estimator, options), groups))
    count, failed = 0, 0
    with ExitStack() as open_files:
        writers = _open_writers(options, estimator.evidence, open_files)
        progress = _progress(options)
        for count, result in enumerate(results, 1):
            failed += bool(result.error)
            with progress.external_write_mode() if progress is not None else nullcontext():
                _report(result, writers, is_first=count == 1)
            if progress is not None:
                progress.update()
            if output_reader_gone() and not (options.out or options.draw):
                return 1  # The reader, such as `head`, has what it wants.
        if not count:
            raise InputError(f"There are no photos in {', '.join(map(str, options.paths))}.")
    if failed:
        print(f"{failed} of {count} files failed.", file=sys.stderr)
    return int(bool(failed))


def _open_writers(
    options: argparse.Namespace, evidence: Evidence, open_files: ExitStack
) -> list[ResultWriter]:
    if not options.out:
        return [WRITERS[options.format or "table"](sys.stdout, options.at_least, evidence)]
    stored = options.format or ("jsonl" if options.out.suffix.lower() == ".jsonl" else "csv")
    stream = open_files.enter_context(spooled_open(options.out))
    return [
        WRITERS[stored](stream, options.at_least, evidence),
        WRITERS["table"](sys.stdout, options.at_least, evidence),
    ]


def _report(result: PhotoResult, writers: list[ResultWriter], is_first: bool) -> None:
    if result.error:
        print(printable(result.error), file=sys.stderr)
    for writer in writers:
        if is_first:
            writer.write_header()
        writer.write(result)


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
        folders = [_steps_to(path if path.is_dir() else path.parent) for path in options.paths]
        options.shared_steps = len(os.path.commonprefix(folders))  # noqa: RUF071 (lists)


def _steps_to(path: Path) -> list[str]:
    """The names that lead to a path, with a drive as the first folder, so two drives can mix."""
    drive, rest = os.path.splitdrive(os.path.abspath(path))
    return [step for step in (file_name(drive), *rest.split(os.path.sep)) if step]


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


def _process_all(
    estimator: AgeEstimator, options: argparse.Namespace, paths: list[Path]
) -> list[PhotoResult]:
    """Several crops in one pass of the model, unless one of them needs its own error."""
    if len(paths) > 1:
        with suppress(InputError):
            found = estimator.predict(paths, cropped=True)
            return list(map(PhotoResult, map(str, paths), found))
    return [_process(path, estimator, options) for path in paths]


def _process(path: Path, estimator: AgeEstimator, options: argparse.Namespace) -> PhotoResult:
    faces: list[Face] = []
    try:
        picture = read_photo(path)
        faces = estimator.predict(picture, cropped=options.cropped)
        if options.draw:
            draw_faces(picture, faces, estimator.evidence)
            # The whole name is kept, so that a.png and a.jpg stay two pictures.
            target = Path(f"{options.draw.joinpath(*_steps_to(path)[options.shared_steps :])}.jpg")
            write_results({target: encode_picture(picture, "JPEG")}, [path], options.overwrite)
    except InputError as error:
        return PhotoResult(str(path), faces, str(error))
    return PhotoResult(str(path), faces)
