"""Files that a release wrote. Never regenerate them: add a folder for each new version."""

from pathlib import Path

import numpy as np
import pytest

from msdnn_mm import AgeEstimator
from msdnn_mm.datasets.records import read_list
from msdnn_mm.evaluation.predictions import read_run
from msdnn_mm.weights.safe_loading import load_from_file

V1 = Path(__file__).parent / "v1"
CROP = (np.arange(32 * 32 * 3).reshape(32, 32, 3) // 13).astype(np.uint8)


@pytest.mark.parametrize("name", ["checkpoint.pth", "model.onnx"])
def test_version_1_models_give_the_ages_they_gave(name):
    (face,) = AgeEstimator(V1 / name).predict(CROP, cropped=True)
    assert (face.age, *face.interval) == pytest.approx((60.776, 18.198, 103.355), abs=0.01)


def test_a_version_1_checkpoint_keeps_its_training_state():
    checkpoint = load_from_file(V1 / "checkpoint.pth")
    assert checkpoint["meta"]["epoch"] == 1
    assert checkpoint["optimizer"]["state"] and checkpoint["param_schedulers"]


def test_version_1_predictions_match_their_split_list():
    run, records = read_run(V1 / "predictions.json"), read_list(V1 / "test.csv").checked()
    assert sorted(run.ages) == sorted(record.age for record in records)
    assert np.abs(run.predictions - run.ages).mean() == pytest.approx(26.242, abs=1e-3)
    assert run.intervals.shape == (len(records), 2)
