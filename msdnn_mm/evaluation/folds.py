"""Joining a cross-validation's runs into one, which has tested every image once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from msdnn_mm.datasets.records import Record
from msdnn_mm.evaluation.overlap import Overlap
from msdnn_mm.formats.predictions import Run

FOLD = "test fold"
_COUNTS = ("absent", "no_face", "several_faces")


def with_folds_joined(runs: Iterable[Run]) -> list[Run]:
    """Each whole set of folds as one run. A fold whose fellows are missing stays on its own."""
    others: list[Run] = []
    sets: dict[tuple, dict[int, Run]] = defaultdict(dict)
    for run in sorted(runs, key=lambda run: not run.about.get("checkpoint", "").startswith("best")):
        if fold := run.about.get("fold"):
            same = (run.about.get(key) for key in ("name", "variant", "recipe", "seed", "test_set"))
            kept = sets[(*same, fold["of"], fold["pool"])].setdefault(fold["number"], run)
            if kept.about.get("weights") != run.about.get("weights"):
                others.append(_alone(run))
        else:
            others.append(run)
    for folds in sets.values():
        members = [folds[number] for number in sorted(folds)]
        is_whole = len(members) == members[0].about["fold"]["of"]
        others += [_joined(members)] if is_whole else map(_alone, members)
    return others


def _set_name(run: Run) -> str:
    return run.about["test_set"].removesuffix(" test")


def _alone(run: Run) -> Run:
    fold = run.about["fold"]
    title = f"{_set_name(run)}, fold {fold['number']} alone (of {fold['of']})"
    return replace(run, about=run.about | {"test_set": title})


def _joined(runs: Sequence[Run]) -> Run:
    records = []
    for number, run in enumerate(runs):
        for index, (path, age) in enumerate(zip(run.paths, run.ages.tolist(), strict=True)):
            labels = {name: cells[index] for name, cells in run.labels.items()}
            records.append(Record(path, age, labels | {FOLD: str(number)}, ""))
    first = runs[0].about
    about = {key: value for key, value in first.items() if key not in ("fold", "checkpoint")}
    about |= {key: sum(run.about.get(key, 0) for run in runs) for key in _COUNTS}
    about |= {
        "test_set": f"{_set_name(runs[0])}, {len(runs)} folds",
        "folds": len(runs),
        "validation": _mean_curve(runs),
        "fingerprint": first["fold"]["pool"],
        "leak": _joined_leaks([Overlap(**run.about["leak"]) for run in runs]),
    }
    intervals = [run.intervals for run in runs if run.intervals is not None]
    joined_intervals = np.concatenate(intervals) if len(intervals) == len(runs) else None
    return Run.of(records, np.concatenate([r.predictions for r in runs]), joined_intervals, about)


def _mean_curve(runs: Sequence[Run]) -> list[tuple[int, float]]:
    """The folds' mean validation MAE, at the epochs at which they all have one."""
    curves = [dict(run.about.get("validation", ())) for run in runs]
    epochs = sorted(set(curves[0]).intersection(*curves))
    return [(epoch, float(np.mean([curve[epoch] for curve in curves]))) for epoch in epochs]


def _joined_leaks(overlaps: Sequence[Overlap]) -> dict[str, Any]:
    stored = [asdict(overlap) for overlap in overlaps]
    counts = ("images", "named", "seen_person", "same_file", "namesakes")
    joined: dict[str, Any] = {key: sum(each[key] for each in stored) for key in counts}
    for key in ("sets", "unchecked"):
        joined[key] = sorted({item for each in stored for item in each[key]})
    known = [(o.identity_mae, o.images) for o in overlaps if o.identity_mae is not None]
    maes, sizes = zip(*known, strict=True) if known else ((), ())
    return joined | {"identity_mae": float(np.average(maes, weights=sizes)) if known else None}
