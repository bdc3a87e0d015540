"""What each stage of a backbone adds, by linear probes on its pooled features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from msdnn_mm.evaluation.figures import render
from msdnn_mm.evaluation.leaderboard.statistics import bootstrap_means
from msdnn_mm.evaluation.leaderboard.tables import Table

_PENALTIES = np.logspace(-4, 2, 13)


@dataclass(frozen=True)
class Pooled:
    """Some faces: each stage's (N, width) features, their ages, and a number for each's person."""

    stages: Sequence[np.ndarray]
    ages: np.ndarray
    people: np.ndarray


def ridge_predictions(train: np.ndarray, ages: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Ridge regression on standardised features. Its penalty is chosen by leaving one out."""
    centre, scale = train.mean(axis=0), train.std(axis=0) + 1e-8
    features, targets = (train - centre) / scale, ages - ages.mean()
    strengths, directions = np.linalg.eigh(features.T @ features)
    rotated = features @ directions
    shrinks = 1 / (strengths[:, None].clip(0) + len(ages) * _PENALTIES)
    weights = shrinks * (rotated.T @ targets)[:, None]
    leverage = rotated**2 @ shrinks + 1 / len(ages)
    errors = np.abs((targets[:, None] - rotated @ weights) / (1 - leverage)).mean(axis=0)
    return (held_out - centre) / scale @ directions @ weights[:, errors.argmin()] + ages.mean()


def stage_table(train: Pooled, held_out: Pooled, names: Sequence[str]) -> Table:
    """For each stage, a probe's MAE on it alone and on all the others, against all of them."""

    def errors(stages: Sequence[int]) -> np.ndarray:
        seen, new = (np.hstack([faces.stages[s] for s in stages]) for faces in (train, held_out))
        return np.abs(ridge_predictions(seen, train.ages, new) - held_out.ages)

    every = range(len(names))
    together = errors(every)
    without = np.array([errors([other for other in every if other != s]) for s in every])
    bounds = np.percentile(bootstrap_means(without - together, held_out.people), (2.5, 97.5), 0)
    rows: list[Sequence] = [
        (name, train.stages[s].shape[1], errors([s]).mean(), lost, lost - together.mean(), *ends)
        for s, name, lost, ends in zip(every, names, without.mean(axis=1), bounds.T, strict=True)
    ]
    rows.append(("all", sum(row[1] for row in rows), together.mean(), None, None, None, None))
    note = (
        f"MAE in years on {len(held_out.ages):,} validation images, of ridge regressions fitted "
        f"to the pooled features of {len(train.ages):,} training images. The cost is what removing "
        "a stage adds, with its paired 95% interval."
    )
    columns = {"stage": "", "width": ",d", "alone": ".2f", "without it": ".2f"}
    columns |= {"cost": "+.2f", "low": "+.2f", "high": "+.2f"}
    return Table("stages", "What each stage adds", note, columns, rows)


def stage_plot(table: Table) -> dict[str, bytes]:
    """That table as a figure, by its format."""
    *stages, (_, _, together, *_) = table.rows
    names, _, alone, without, *_ = zip(*stages, strict=True)

    def draw(axes: Axes) -> None:
        places = np.arange(len(names))
        axes.bar(places - 0.2, alone, 0.4, label="that stage alone")
        axes.bar(places + 0.2, without, 0.4, label="all but that stage")
        axes.axhline(together, color="black", linestyle="--", label="all stages")
        axes.set_xticks(places, names)
        axes.set(xlabel="stage", ylabel="MAE of a linear probe (years)")
        axes.figure.legend(loc="outside upper center", ncols=3, frameon=False, columnspacing=1)

    return render(draw)
