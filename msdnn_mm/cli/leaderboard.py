"""``msdnn leaderboard``."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from msdnn_mm.evaluation.leaderboard.report import as_files, as_text, make_sections
from msdnn_mm.evaluation.runs import find_prediction_files, read_run
from msdnn_mm.utils.files import write_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "runs",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="work folders, saved predictions, or path,age,prediction CSVs",
    )
    add("--out", type=Path, metavar="DIR", help="write Markdown, CSV, LaTeX and HTML here")
    add("--by", nargs="+", default=[], metavar="COLUMN", help="further label columns to group by")
    add(
        "--faces",
        type=Path,
        metavar="DIR",
        help="put the worst errors' images, from DIR, in the page",
    )
    add("--overwrite", action="store_true", help="replace an earlier leaderboard")


def run(options: argparse.Namespace) -> int:
    publish(options.runs, options.out, options.overwrite, options.by, options.faces)
    return 0


def publish(
    sources: Sequence[Path],
    out: Path | None,
    overwrite: bool,
    by: Sequence[str] = (),
    faces: Path | None = None,
) -> None:
    """Print the leaderboard, and write its files into ``out``."""
    paths = find_prediction_files(sources)
    sections = make_sections([read_run(path) for path in paths], by, faces, plots=bool(out))
    print(*map(as_text, sections[:-1]), sep="\n")
    if out:
        write_results(
            {out / name: data for name, data in as_files(sections).items()}, paths, overwrite
        )
        print(f"The full page, with published figures, is {out / 'leaderboard.html'}")
