import csv

import numpy as np
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from msdnn_mm.evaluation.stages import Pooled, ridge_predictions, stage_table


def test_the_probe_is_scikit_learns_ridge():
    random = np.random.default_rng(0)
    features = random.normal(3, 2, (90, 30))
    ages = 30 + features[:, :3].sum(axis=1) + random.normal(0, 4, 90)
    ridge = RidgeCV(60 * np.logspace(-4, 2, 13), scoring="neg_mean_absolute_error")
    expected = make_pipeline(StandardScaler(), ridge).fit(features[:60], ages[:60])
    actual = ridge_predictions(features[:60], ages[:60], features[60:])
    assert actual == pytest.approx(expected.predict(features[60:]), abs=1e-5)


def test_a_stage_that_another_repeats_costs_nothing():
    def faces(seed):
        coarse, fine, noise = np.random.default_rng(seed).normal(size=(3, 4000, 1))
        return Pooled(
            [coarse, coarse, fine, noise], (10 * coarse + 3 * fine)[:, 0], np.arange(4000)
        )

    *rows, together = stage_table(faces(0), faces(1), "abcd").rows
    typical = (2 / np.pi) ** 0.5  # The mean distance of a normal draw from its mean.
    alone = [3 * typical, 3 * typical, 10 * typical, 109**0.5 * typical]
    assert [row[2] for row in rows] == pytest.approx(alone, rel=0.1)
    assert [row[4] for row in rows] == pytest.approx([0, 0, 3 * typical, 0], abs=0.2)
    assert together[2] < 0.01


def test_the_command_writes_a_table_and_its_plots(tmp_path, trained, tiny, msdnn):
    command = ["stages", "msdnn_fast_csv", trained, "--out", tmp_path, "--cfg-options", *tiny]
    assert msdnn(*command)[0] == 0
    rows = list(csv.DictReader((tmp_path / "stages.csv").read_text().splitlines()))
    assert [row["stage"] for row in rows] == [*"01234", "all"]
    assert float(rows[-1]["alone"]) < 15  # The constant guess scores over 20.
    assert (tmp_path / "stages.pdf").read_bytes().startswith(b"%PDF")
    assert "--overwrite" in msdnn(*command)[2]
