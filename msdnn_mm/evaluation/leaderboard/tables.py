"""The leaderboard's tables, as values that every output format shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from msdnn_mm.datasets.ranges import RANGE
from msdnn_mm.evaluation.leaderboard.boards import Board, Entry
from msdnn_mm.evaluation.leaderboard.published import PUBLISHED
from msdnn_mm.evaluation.leaderboard.statistics import Difference, Uncertainty
from msdnn_mm.evaluation.metrics import age_check_errors, cumulative_score, range_accuracy
from msdnn_mm.utils.files import printable
from msdnn_mm.utils.text import caseless

AGE_BAND = "age band"
_MOST_VALUES = 20
_RANKING_FORMATS = {
    **dict.fromkeys(("model", "notes"), ""),
    **dict.fromkeys(("CS(5)", "exact %", "one-off %", "latency ms"), ".1f"),
    "seeds": "d",
    "parameters": ",d",
}


@dataclass(frozen=True)
class Table:
    """Rows under headers. Each header maps to its numbers' format, or to "" for text."""

    kind: str
    title: str
    note: str
    columns: dict[str, str]
    rows: list[Sequence[Any]]
    # What a paper's caption says, if that is less than the note.
    caption: str = ""

    def cells(self) -> list[list[str]]:
        """The rows as they are shown."""
        return [
            [
                "" if value is None or value != value else printable(format(value, spec))
                for value, spec in zip(row, self.columns.values(), strict=True)
            ]
            for row in self.rows
        ]


def board_tables(board: Board, by: Sequence[str]) -> list[Table]:
    """A board's tables. Labels with few values get one each, and so do those named in ``by``."""
    uncertainty = Uncertainty(board)
    differences = uncertainty.differences()
    groupings = {AGE_BAND: age_bands(board.ages)}
    for name, cells in board.labels.items():
        if name in map(caseless, by) or (name != "subject" and len(set(cells)) <= _MOST_VALUES):
            spellings = {caseless(cell): cell for cell in sorted(set(cells), reverse=True)}
            groupings[name] = np.array([spellings[caseless(cell)] or "(empty)" for cell in cells])
    return [
        _ranking(board, uncertainty.intervals(), differences),
        _differences(differences),
        *(_groups(board, name, values) for name, values in groupings.items()),
        _age_checks(board),
    ]


def age_bands(ages: np.ndarray) -> np.ndarray:
    """Each age's ten-year band, padded so that the names sort in order."""
    names = np.array([f"{start:>3} to {start + 9}" for start in range(0, 130, 10)])
    return names[(ages // 10).astype(int)]


def cross_table(boards: Sequence[Board]) -> Table:
    """Each model, with what it was trained on, against each test list."""
    rows: dict[tuple[str, str], list[float | None]] = {}
    for column, board in enumerate(boards):
        for entry in board.entries:
            key = (entry.name, entry.about.get("data", ""))
            rows.setdefault(key, [None] * len(boards))[column] = entry.seed_maes.mean()
    return Table(
        "matrix",
        "Trained on one set, tested on another",
        "MAE in years. Compare within a column only.",
        {"model": "", "trained on": ""} | {board.title: ".2f" for board in boards},
        [(*key, *maes) for key, maes in sorted(rows.items(), key=lambda row: row[0][::-1])],
    )


def published_table(boards: Sequence[Board]) -> Table:
    """Published figures for the sets that appear here, or all if none does."""
    related = [row for row in PUBLISHED if any(row[0] in board.title for board in boards)]
    return Table(
        "published",
        "Published figures",
        "Published by others, not measured here. Their protocols differ, so they are not ranked.",
        {"set": "", "method": "", "published MAE": ".2f", "published CS(5)": ".1f"}
        | {"protocol": "", "source": ""},
        [*(related or PUBLISHED)],
    )


def _ranking(board: Board, intervals: np.ndarray, differences: Sequence[Difference]) -> Table:
    best = board.entries[0]
    undecided = {d.worse.name for d in differences if d.better is best and d.low <= 0}
    rows = []
    for entry, (low, high) in zip(board.entries, intervals, strict=True):
        latencies = [run.about["latency_ms"] for run in entry.runs if "latency_ms" in run.about]
        notes = ["undecided against the best"] if entry.name in undecided else []
        rows.append(
            {
                "model": entry.name,
                "MAE": entry.seed_maes.mean(),
                "low": low,
                "high": high,
                **_over_folds(board, entry),
                "seed SD": entry.seed_maes.std(ddof=1) if len(entry.runs) > 1 else None,
                "seeds": len(entry.runs) if "seed" in entry.about else None,
                "CS(5)": cumulative_score(board.ages, entry.predictions),
                **_in_ranges(board, entry),
                "parameters": entry.about.get("parameters"),
                "latency ms": min(latencies, default=None),
                "notes": "; ".join(notes + _flags(entry)),
            }
        )
    overlaps = (overlap for entry in board.entries for overlap in entry.overlaps)
    leaks = sorted({str(overlap) for overlap in overlaps if overlap.leaks or overlap.unchecked})
    caption = " ".join([*leaks, _method(board)])
    runs = (run for entry in board.models for run in entry.runs)
    hardware = sorted({run.about["hardware"] for run in runs if "hardware" in run.about})
    note = f"{caption} The list is {board.first_run.fingerprint[:8]}."
    note += f" Latency is for one face: {'; '.join(hardware)}." if hardware else ""
    columns = {name: _RANKING_FORMATS.get(name, ".2f") for name in rows[0]}
    return Table("leaderboard", "Ranking", note, columns, [[*r.values()] for r in rows], caption)


def _method(board: Board) -> str:
    people = board.people.max() + 1
    named = "people" if people < len(board.ages) else "images"
    size = f"{len(board.ages):,} images"
    if board.folds is not None:
        size += f" in {board.folds.max() + 1} folds, each image tested once and all pooled"
    return (
        f"{size}. MAE in years, the mean over seeds; its 95% interval resamples {people:,} "
        f"{named}. The constant guess is this list's median age."
    )


def _over_folds(board: Board, entry: Entry) -> dict[str, float]:
    if board.folds is None:
        return {}
    maes = np.bincount(board.folds, np.abs(entry.errors).mean(axis=0)) / np.bincount(board.folds)
    return {"fold mean": maes.mean(), "fold SD": maes.std(ddof=1)}


def _in_ranges(board: Board, entry: Entry) -> dict[str, float]:
    scores = range_accuracy(board.labels.get(RANGE, ()), entry.predictions)
    return {"exact %": scores[0], "one-off %": scores[1]} if scores else {}


def _flags(entry: Entry) -> list[str]:
    about, overlaps = entry.about, entry.overlaps
    flags = {
        "LEAK": any(overlap.leaks for overlap in overlaps),
        "leak not checked": any(overlap.unchecked and not overlap.leaks for overlap in overlaps),
        "people not named": any(not (overlap.named or overlap.unchecked) for overlap in overlaps),
        "subjects named in another source too": any(overlap.namesakes for overlap in overlaps),
        f"{about.get('absent')} listed images absent": about.get("absent"),
        f"no face found in {about.get('no_face')}": about.get("no_face"),
        f"several faces in {about.get('several_faces')}": about.get("several_faces"),
    }
    return [text for text, applies in flags.items() if applies]


def _differences(differences: Sequence[Difference]) -> Table:
    def verdict(difference: Difference) -> str:
        if difference.low <= 0:
            return "undecided"
        return "better" if difference.seed_noise_known else "better; seed noise unknown"

    return Table(
        "differences",
        "Paired differences",
        "The second model's MAE less the first's. The 95% interval covers the choice of test "
        "people and the noise between seeds. It is not corrected for the number of pairs.",
        {"model": "", "against": "", "gap": ".2f", "low": ".2f", "high": ".2f", "verdict": ""},
        [(d.better.name, d.worse.name, d.gap, d.low, d.high, verdict(d)) for d in differences],
    )


def _groups(board: Board, name: str, values: np.ndarray) -> Table:
    groups, member, counts = np.unique(values, return_inverse=True, return_counts=True)
    rows: list[Sequence[Any]] = []
    for entry in board.models:
        measures = [np.abs(entry.errors), entry.errors]
        if entry.intervals is not None:
            low, high = entry.intervals.transpose(2, 0, 1)
            measures += [100.0 * ((low <= board.ages) & (board.ages <= high)), high - low]
        blank = [None] * (4 - len(measures))
        means = np.array([np.bincount(member, m.mean(axis=0)) / counts for m in measures]).T
        rows += [
            (entry.name, g.strip(), n, *m, *blank)
            for g, n, m in zip(groups, counts, means, strict=True)
        ]
        if name == AGE_BAND:
            rows.append((entry.name, "all", len(member), *(m.mean() for m in measures), *blank))
    columns = {"model": "", "group": "", "images": ",d", "MAE": ".2f", "bias": "+.2f"}
    return Table(
        "groups",
        f"By {name}",
        "A positive bias means estimates are too old. Coverage and width are of the 90% intervals.",
        columns | {"coverage %": ".1f", "width": ".1f"},
        rows,
    )


def _age_checks(board: Board) -> Table:
    return Table(
        "age_checks",
        "Challenge 25",
        "How often each mistake happens, among the images that it could happen to.",
        {"model": "", "mistake": "", "images": ",d", "rate %": ".2f"},
        [
            (entry.name, mistake, count, rate)
            for entry in board.models
            for mistake, (rate, count) in age_check_errors(board.ages, entry.predictions).items()
        ],
    )
