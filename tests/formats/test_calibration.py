import numpy as np
import pytest

from msdnn_mm.formats.calibration import Calibration


def draw(random, count):
    """A model that is noisier on some faces, knows it, and draws the rare old to the middle."""
    ages = random.gamma(4, 9, count).clip(0, 99).round()
    spreads = random.uniform(1, 4, count)
    return ages, (0.85 * ages + 5 + random.normal(0, spreads * (1 + ages / 40))).clip(0), spreads


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("level", [0.8, 0.9])
def test_intervals_cover_overall_and_in_each_band(seed, level):
    random = np.random.default_rng(seed)
    calibration = Calibration.fit(*draw(random, 8000))
    ages, predictions, spreads = draw(random, 30_000)
    low, high = calibration.intervals(predictions, spreads, level).T
    covered = (low <= ages) & (ages <= high)
    assert level - 0.015 < covered.mean() < level + 0.03
    assert min(covered[ages // 10 == band].mean() for band in range(8)) > level - 0.06
    assert (high - low)[spreads > 3].mean() > 1.5 * (high - low)[spreads < 2].mean()
    assert (low >= 0).all() and (low <= predictions).all() and (predictions <= high).all()


def test_the_limit_is_the_conformal_rank():
    ages = 50 + np.arange(1.0, 20)
    calibration = Calibration.fit(ages, np.full(19, 50.0), np.ones(19))
    # The 18th smallest of 19 errors, since ceil(20 * 0.9) is 18. At 99%, 19 are too few.
    assert calibration.intervals(np.array([40.0]), np.ones(1))[0] == pytest.approx([22, 58])
    assert calibration.intervals(np.array([40.0]), np.ones(1), 0.99).tolist() == [[0, 125]]


@pytest.mark.parametrize("count", [1, 2, 39])
def test_too_few_faces_are_reported(count):
    assert f"had {count}." in Calibration.fit(*draw(np.random.default_rng(0), count)).shortfall


def test_forty_faces_are_enough():
    assert Calibration.fit(*draw(np.random.default_rng(0), 40)).shortfall is None


@pytest.mark.parametrize(("count", "strays"), [(100, 4), (10_000, 40)])
def test_the_tested_ages_leave_out_stray_labels(count, strays):
    ages = np.array([*np.resize(np.arange(20.0, 40), count), *[2, 99] * strays])
    assert Calibration.fit(ages, ages + 1, np.ones(len(ages))).tested_ages == [20, 39]


def test_probabilities_match_frequencies():
    random = np.random.default_rng(0)
    calibration = Calibration.fit(*draw(random, 5000))
    ages, predictions, spreads = draw(random, 5000)
    chances = np.array(
        [calibration.chance_at_least(30, *face) for face in zip(predictions, spreads, strict=True)]
    )
    for low in (0, 1 / 3, 2 / 3):
        chosen = (chances >= low) & (chances < low + 1 / 3)
        assert (ages[chosen] >= 30).mean() == pytest.approx(chances[chosen].mean(), abs=0.05)
