"""How far a board's errors can be trusted: over people, and over seeds."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import stdtrit

from msdnn_mm.evaluation.leaderboard.boards import Board, Entry

RESAMPLES = 2000
_PERCENTILES = (2.5, 97.5)
_DRAWS_AT_ONCE = 2_000_000


def bootstrap_means(
    values: np.ndarray, people: np.ndarray, resamples: int = RESAMPLES
) -> np.ndarray:
    """(resamples, rows): each row's mean over images, with people drawn with replacement.

    All rows share the draws, so the difference of two columns is a paired bootstrap.
    """
    sums = np.stack([np.bincount(people, row) for row in (*values, np.ones(len(people)))], axis=1)
    random, count = np.random.default_rng(0), len(sums)
    totals = []
    for chunk in np.array_split(
        range(resamples), min(resamples * count // _DRAWS_AT_ONCE + 1, resamples)
    ):
        drawn = [np.bincount(random.integers(count, size=count), minlength=count) for _ in chunk]
        totals.append(np.array(drawn, dtype=float) @ sums)
    total = np.concatenate(totals)
    return total[:, :-1] / total[:, -1:]


@dataclass(frozen=True)
class Difference:
    """How much worse ``worse`` is than ``better``, with a 95% interval."""

    better: Entry
    worse: Entry
    gap: float
    low: float
    high: float
    seed_noise_known: bool


class Uncertainty:
    """The intervals of one board."""

    def __init__(self, board: Board) -> None:
        self._entries = board.entries
        errors = np.array([np.abs(entry.errors).mean(axis=0) for entry in board.entries])
        self._draws = bootstrap_means(errors, board.people)
        # With one person there is nothing to resample, which is not the same as certainty.
        self._has_people = board.people.max() > 0
        repeated = [entry.seed_maes for entry in board.entries if len(entry.runs) > 1]
        freedom = sum(len(maes) - 1 for maes in repeated)
        self._pooled = (sum(maes.var() * len(maes) for maes in repeated) / max(freedom, 1), freedom)

    def intervals(self) -> np.ndarray:
        """(entries, 2): the 95% interval of each MAE, over the choice of people."""
        bounds = np.percentile(self._draws, _PERCENTILES, axis=0).T
        return bounds if self._has_people else np.full_like(bounds, np.nan)

    def differences(self) -> list[Difference]:
        """Every pair. The paired interval over people is widened by Welch's interval over seeds."""
        found = []
        for (i, better), (j, worse) in combinations(enumerate(self._entries), 2):
            gap = float(worse.seed_maes.mean() - better.seed_maes.mean())
            low, high = np.percentile(self._draws[:, j] - self._draws[:, i], _PERCENTILES)
            noises = [self._seed_noise(entry) for entry in (better, worse)]
            variance = sum(part for part, _ in noises)
            reach = 0.0 if self._has_people else np.inf
            if variance:
                freedom = variance**2 / sum(part**2 / degrees for part, degrees in noises if part)
                reach += stdtrit(freedom, _PERCENTILES[1] / 100) * variance**0.5
            low, high = gap - np.hypot(gap - low, reach), gap + np.hypot(high - gap, reach)
            known = all(degrees for _, degrees in noises)
            found.append(Difference(better, worse, gap, float(low), float(high), known))
        return found

    def _seed_noise(self, entry: Entry) -> tuple[float, float]:
        """The variance of an entry's mean over seeds, and its degrees of freedom."""
        seeds = len(entry.runs)
        if seeds > 1:
            return float(entry.seed_maes.var(ddof=1) / seeds), seeds - 1
        # A lone seed is taken to be as noisy as the board's others. Without a seed, it is fixed.
        return self._pooled if "seed" in entry.about else (0.0, np.inf)
