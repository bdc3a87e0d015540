"""``msdnn predict``."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from msdnn_mm.cli.estimators import add_estimator_options, open_estimator
from msdnn_mm.faces import photos
from msdnn_mm.inference.claims import Evidence
from msdnn_mm.inference.files import FilePredictor
from msdnn_mm.inference.video import reading
from msdnn_mm.inference.writers import WRITERS, FileResult, ResultWriter
from msdnn_mm.utils.console import output_reader_gone
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import check_outputs, printable, spooled_open
from msdnn_mm.utils.text import file_name
from msdnn_mm.weights.model_file import find_weights

_SUFFIXES = photos.SUFFIXES | reading.SUFFIXES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="photos, videos, or folders to search")
    add("--out", type=Path, help="write the results to this file, and show the table")
    add("--format", choices=WRITERS, help="of --out if given, else of the screen")
    add("--cropped", action="store_true", help="each image is one face crop: skip detection")
    add("--draw", type=Path, metavar="DIR", help="save annotated copies here")
    add("--overwrite", action="store_true", help="replace earlier results")
    add_estimator_options(parser)


def run(options: argparse.Namespace) -> int:
    _check_destinations(options)
    estimator = open_estimator(options)
    drawn_at = partial(_drawn_at, options) if options.draw else None
    predictor = FilePredictor(estimator, options.cropped, drawn_at, options.overwrite)
    passed_over: list[Path] = []
    results = predictor.results(_files(options, passed_over))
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
        if passed_over:
            fix = 'To read them, run in the checkout: pip install ".[video]"'
            print(f"{len(passed_over)} videos were passed over. {fix}", file=sys.stderr)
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


def _report(result: FileResult, writers: list[ResultWriter], is_first: bool) -> None:
    if result.error:
        print(printable(result.error), file=sys.stderr)
    for writer in writers:
        if is_first:
            writer.write_header()
        writer.write(result)


def _check_destinations(options: argparse.Namespace) -> None:
    if options.out:
        if options.out.suffix.lower() in _SUFFIXES:
            raise InputError(
                f"{options.out} is a picture's or video's name. --out writes .csv or .jsonl."
            )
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


def _drawn_at(options: argparse.Namespace, path: Path) -> Path:
    return options.draw.joinpath(*_steps_to(path)[options.shared_steps :])


def _files(options: argparse.Namespace, passed_over: list[Path]) -> Iterator[Path]:
    """The files to read. A folder's videos go to ``passed_over`` if they cannot be."""
    drawn, reads_video = options.draw and options.draw.resolve(), find_spec("av")
    suffixes = photos.SUFFIXES if options.cropped else _SUFFIXES
    for path in options.paths:
        for file in photos.find_photos(path, suffixes) if path.is_dir() else [path]:
            if file != path and reading.is_video(file) and not reads_video:
                passed_over.append(file)
            elif not (drawn and file.resolve().is_relative_to(drawn)):
                yield file


def _progress(options: argparse.Namespace) -> Any:
    if not sys.stderr.isatty() or (len(options.paths) == 1 and not options.paths[0].is_dir()):
        return None
    from tqdm import tqdm  # A tenth of the whole run for a single photo.

    return tqdm(total=sum(1 for _ in _files(options, [])), unit="file", leave=False)
