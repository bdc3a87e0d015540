"""The leaderboard as text, Markdown, CSV, LaTeX and HTML. Names and labels stay text in each."""

import base64
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment

from msdnn_mm.evaluation.leaderboard.boards import make_boards
from msdnn_mm.evaluation.leaderboard.latex import as_latex, slug
from msdnn_mm.evaluation.leaderboard.plots import board_plots, worst_faces
from msdnn_mm.evaluation.leaderboard.tables import Table, board_tables, cross_table, published_table
from msdnn_mm.formats.predictions import Run
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import csv_bytes
from msdnn_mm.utils.text import caseless


@dataclass(frozen=True)
class Section:
    """One test list's tables and pictures, or what is said across lists."""

    title: str
    tables: list[Table]
    plots: dict[str, dict[str, bytes]] = field(default_factory=dict)
    faces: dict[str, bytes] = field(default_factory=dict)


def make_sections(
    runs: Sequence[Run], by: Sequence[str] = (), faces: Path | None = None, plots: bool = True
) -> list[Section]:
    """All that a leaderboard says about ``runs``. Drawing its ``plots`` takes most of the time."""
    boards = make_boards(runs)
    known = {name for board in boards for name in board.labels}
    if unknown := [name for name in by if caseless(name) not in known]:
        raise InputError(
            f"No run has the column {unknown[0]!r}. They have: {', '.join(sorted(known))}."
        )
    sections = [
        Section(
            b.title,
            board_tables(b, by),
            board_plots(b) if plots else {},
            worst_faces(b, faces) if faces else {},
        )
        for b in boards
    ]
    if len(boards) > 1:
        sections.append(Section("Across test sets", [cross_table(boards)]))
    return [*sections, Section("Published, not ranked", [published_table(boards)])]


def as_files(sections: Sequence[Section]) -> dict[str, bytes]:
    """Each output file by its name."""
    template = Path(__file__).with_name("page.html.j2").read_text(encoding="utf-8")
    page = Environment(autoescape=True, trim_blocks=True).from_string(template)
    tables = _latex_tables(sections)
    texts = {
        **tables,
        "leaderboard.md": _markdown(sections),
        "leaderboard.tex": "".join(tables.values()),
        "leaderboard.html": page.render(
            sections=sections, encode=lambda b: base64.b64encode(b).decode()
        ),
    }
    files = {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    plots = {
        _plot_name(index, title, kind): content
        for index, section in enumerate(sections)
        for title, figure in section.plots.items()
        for kind, content in figure.items()
    }
    return plots | _csv_files(sections) | files


def as_text(section: Section) -> str:
    """A section's first table, for a terminal."""
    table = section.tables[0]
    rows = [list(table.columns), *table.cells()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    specs = [
        f"{'>' if spec else '<'}{w}" for spec, w in zip(table.columns.values(), widths, strict=True)
    ]
    lines = ("  ".join(map(format, row, specs)).rstrip() for row in rows)
    return "\n".join([section.title, *lines, table.note, ""])


def _plot_name(section: int, title: str, kind: str = "png") -> str:
    return f"plots/{section + 1}_{title.lower().replace(' ', '_')}.{kind}"


def _latex_tables(sections: Sequence[Section]) -> dict[str, str]:
    """A file for each table, named as its label is."""
    files: dict[str, str] = {}
    for section in sections:
        for table in section.tables:
            label = f"{slug(section.title)}-{slug(table.title)}"
            if f"tables/{label}.tex" in files:
                label += f"-{len(files)}"
            files[f"tables/{label}.tex"] = as_latex(section.title, table, label)
    return files


def _csv_files(sections: Sequence[Section]) -> dict[str, bytes]:
    rows: dict[str, list[Sequence[Any]]] = defaultdict(list)
    for section in sections:
        for table in section.tables:
            lead = {"test set": section.title} if section.plots else {}
            lead |= {"grouping": table.title} if table.kind == "groups" else {}
            rows[table.kind] = rows[table.kind] or [[*lead, *table.columns]]
            rows[table.kind] += [[*lead.values(), *map(_rounded, row)] for row in table.rows]
    return {f"{kind}.csv": csv_bytes(table) for kind, table in rows.items()}


def _rounded(value: object) -> object:
    return round(float(value), 6) if isinstance(value, float) else value


def _markdown(sections: Sequence[Section]) -> str:
    def text(value: str) -> str:
        return re.sub(
            r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(value.split())
        )

    lines = ["# Age estimation leaderboard"]
    for index, section in enumerate(sections):
        lines += ["", f"## {text(section.title)}"]
        for table in section.tables:
            rule = ["---:" if spec else "---" for spec in table.columns.values()]
            lines += ["", f"### {text(table.title)}", "", text(table.note), ""]
            lines += [
                f"| {' | '.join(map(text, row))} |" for row in (table.columns, rule, *table.cells())
            ]
        lines += [f"\n![{title}]({_plot_name(index, title)})" for title in section.plots]
    return "\n".join(lines) + "\n"
