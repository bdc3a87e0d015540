"""A table as LaTeX that goes into a paper as it is. It needs the booktabs package."""

import re
from collections.abc import Callable

from msdnn_mm.evaluation.leaderboard.tables import Table

_ESCAPES = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_ESCAPES |= {sign: f"\\{sign}" for sign in "&%$#_{}"}
# At the start of a row, these would be read as options of the line break before it.
_ESCAPES |= {sign: f"{{{sign}}}" for sign in "[]*"}
# Each mean's column, and the column of the deviation that follows it after a ±.
_DEVIATIONS = {"MAE": "seed SD", "fold mean": "fold SD"}
_BEST: dict[str, Callable] = {
    "MAE": min,
    "fold mean": min,
    "CS(5)": max,
    "exact %": max,
    "one-off %": max,
}
# With these, a ranking would be wider than a page.
_NOT_FOR_PAPER = ("parameters", "latency ms", "notes")


def slug(title: str) -> str:
    """A title as part of a file's name or a label."""
    return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:60] or "table"


def as_latex(section: str, table: Table, label: str) -> str:
    """One ``table`` environment, which a paper can ``\\ref`` as ``tab:<label>``."""
    columns = _columns(table)
    header = " & ".join(map(_text, columns)) + r" \\"
    body = [" & ".join(row) + r" \\" for row in zip(*columns.values(), strict=True)]
    layout = "".join("r" if table.columns.get(name, "interval") else "l" for name in columns)
    caption = _text(f"{section}: {table.title}. {table.caption or table.note}")
    lines = [r"\begin{table}[!htbp]", r"\centering\small", rf"\caption{{{caption}}}"]
    lines += [rf"\label{{tab:{label}}}", rf"\begin{{tabular}}{{{layout}}}"]
    lines += [r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", r"\end{table}", "", ""])


def _text(value: str) -> str:
    return " ".join(value.split()).translate(str.maketrans(_ESCAPES))


def _columns(table: Table) -> dict[str, list[str]]:
    """Each shown column's cells, with deviations and intervals folded in, and the best in bold."""
    cells = table.cells()
    plain = {name: [row[index] for row in cells] for index, name in enumerate(table.columns)}
    columns = {}
    for name, own in plain.items():
        shown = [
            _text(cell).replace("-", "$-$") if table.columns[name] else _text(cell) for cell in own
        ]
        if best := _best_of(table, name):
            numbers = [float(cell) for cell in own if cell]
            is_best = [bool(cell) and float(cell) == best(numbers) for cell in own]
            shown = [
                rf"\textbf{{{c}}}" if top else c for c, top in zip(shown, is_best, strict=True)
            ]
        columns[name] = shown
    for mean, deviation in _DEVIATIONS.items():
        if mean in columns and deviation in columns:
            pairs = zip(columns[mean], columns.pop(deviation), strict=True)
            columns[mean] = [rf"{value} $\pm$ {sd}" if sd else value for value, sd in pairs]
    if "low" in columns and "high" in columns:
        pairs = zip(columns["low"], columns.pop("high"), strict=True)
        columns["low"] = [f"{low} to {high}" if low else "" for low, high in pairs]
    if table.kind == "leaderboard":  # A warning must reach the reader even without the notes.
        for row, notes in enumerate(plain["notes"]):
            marks = [mark for mark in ("LEAK", "leak not checked") if mark in notes]
            columns["model"][row] += f" ({marks[0]})" if marks else ""
        columns = {name: own for name, own in columns.items() if name not in _NOT_FOR_PAPER}
    names = {"low": "95% interval", "fold mean": "over folds"}
    return {names.get(name, name): own for name, own in columns.items() if any(own) or not cells}


def _best_of(table: Table, column: str) -> Callable[[list[float]], float] | None:
    if table.kind == "matrix":
        return min if table.columns[column] else None
    return _BEST.get(column) if table.kind == "leaderboard" else None
