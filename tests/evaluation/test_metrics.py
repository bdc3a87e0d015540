import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import mean_absolute_error

from msdnn_mm.datasets.records import Record
from msdnn_mm.evaluation import MAE, CumulativeScore
from msdnn_mm.evaluation.audit import audit
from msdnn_mm.evaluation.leaderboard.boards import make_boards
from msdnn_mm.evaluation.leaderboard.statistics import Uncertainty, bootstrap_means
from msdnn_mm.evaluation.metrics import age_check_errors, cumulative_score
from msdnn_mm.evaluation.overlap import Overlap
from msdnn_mm.formats.predictions import Run


def test_metrics_agree_with_scikit_learn_and_scipy_and_ignore_padding():
    ages, predictions = np.random.default_rng(0).uniform(0, 30, (2, 101))
    samples = [{"gt_age": a, "pred_age": p} for a, p in zip(ages, predictions, strict=True)]
    results = {}
    for metric in (MAE(), CumulativeScore()):
        metric.process(None, samples + samples[:3])
        results |= metric.evaluate(101)
    within = stats.percentileofscore(abs(ages - predictions), 5, kind="weak")
    assert results == pytest.approx(
        {"age/mae": mean_absolute_error(ages, predictions), "age/cs@5": within}
    )


def test_an_error_of_exactly_t_counts():
    assert cumulative_score(np.array([15.1, 0]), np.array([20.1, 5.01])) == 50


def test_challenge_25_by_hand():
    rates = age_check_errors(np.array([5, 17, 17, 18, 30]), np.array([18, 25, 24.9, 25, 17]))
    assert list(rates.values()) == [(pytest.approx(100 / 3), 3), (50, 2), (100, 1), (100, 1)]


def test_identity_alone_by_hand():
    def records(prefix, *rows):
        return [
            Record(f"{prefix}{i}", age, {"subject": who}, "") for i, (who, age) in enumerate(rows)
        ]

    train = records("a", ("Ann", 20), ("Ann", 22), ("Bo", 60), ("n/a", 30), ("", 40))
    test = records("b", ("ann", 23), ("Cy", 35), ("N/A", 32))
    expected = Overlap(3, 2, 1, 0, identity_mae=(2 + 5 + 2) / 3)
    assert audit({"train": train, "test": test}).summary[0] == f"test against train: {expected}"


def test_the_bootstrap_agrees_with_scipy_on_people():
    random = np.random.default_rng(0)
    people = np.repeat(np.arange(80), random.integers(1, 12, 80))
    errors = random.gamma(2, 2, 80)[people] + random.uniform(0, 1, len(people))
    totals = (np.bincount(people, errors), np.bincount(people))
    reference = stats.bootstrap(
        totals,
        lambda s, n, axis: s.sum(axis) / n.sum(axis),
        paired=True,
        method="percentile",
        rng=1,
    )
    ours = np.percentile(bootstrap_means(errors[None], people), [2.5, 97.5])
    assert ours == pytest.approx(reference.confidence_interval, abs=0.06)


def runs(name, errors, **about):
    records = [Record(f"{index}.jpg", 10 + index % 60, {}, "") for index in range(400)]
    ages = np.array([record.age for record in records])
    return [
        Run.of(records, ages + error, None, {"name": name, "seed": seed, **about})
        for seed, error in enumerate(errors)
    ]


def test_with_no_test_noise_a_difference_is_welchs():
    first, second = [1.0, 1.2, 1.5], [1.3, 1.9, 1.6, 1.7]
    (board,) = make_boards(runs("a", first) + runs("b", second))
    difference = Uncertainty(board).differences()[0]
    welch = stats.ttest_ind(second, first, equal_var=False).confidence_interval()
    assert (difference.low, difference.high) == pytest.approx(welch)
    assert difference.low < 0 < difference.gap


def test_with_no_seed_noise_it_is_scipys_paired_bootstrap():
    random = np.random.default_rng(0)
    first = random.gamma(2, 2, 400)
    second = first + random.uniform(0, 0.2, 400)
    (board,) = make_boards(runs("a", [first]) + runs("b", [second]))
    difference = Uncertainty(board).differences()[0]
    reference = stats.bootstrap([second - first], np.mean, method="percentile", rng=1)
    assert (difference.low, difference.high) == pytest.approx(
        reference.confidence_interval, abs=1e-3
    )
    assert not difference.seed_noise_known


def test_only_seeds_of_one_recipe_share_a_row():
    same, other = runs("a", [1, 2], recipe="x"), runs("a", [3], recipe="y")
    last_epoch = runs("a", [4], recipe="x")
    (board,) = make_boards(same + same + other + last_epoch)
    assert [entry.seed_maes.tolist() for entry in board.models] == [[1, 2], [3], [4]]
    assert len({entry.name for entry in board.entries}) == 4
