"""Files that a release wrote. Never regenerate them: add a folder for each new version."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from msdnn_mm import AgeEstimator
from msdnn_mm.datasets.lists import read_list
from msdnn_mm.datasets.synthetic import write_synthetic_set
from msdnn_mm.evaluation.runs import find_prediction_files, read_run
from msdnn_mm.weights.mm_loaders import load_checkpoint
from msdnn_mm.weights.model_file import ModelFile

V1, V2 = (Path(__file__).parent / name for name in ("v1", "v2"))
CROP = (np.arange(32 * 32 * 3).reshape(32, 32, 3) // 13).astype(np.uint8)


@pytest.mark.parametrize("name", ["checkpoint.pth", "model.onnx"])
def test_version_1_models_give_the_ages_they_gave(name):
    (face,) = AgeEstimator(V1 / name).predict(CROP, cropped=True)
    assert (face.age, *face.interval) == pytest.approx((60.776, 18.198, 103.355), abs=0.01)


@pytest.mark.parametrize("name", ["checkpoint.pth", "model.onnx"])
def test_version_2_models_give_the_ages_they_gave(name):
    (face,) = AgeEstimator(V2 / name).predict(CROP, cropped=True)
    assert (face.age, *face.interval) == pytest.approx((56.675, 2.725, 110.625), abs=0.01)


def test_a_version_2_checkpoint_still_knows_its_pictures(tmp_path, make_runner):
    write_synthetic_set(tmp_path / "moved", {"test": 40})  # It trained on 32, validated on more.
    model = ModelFile.open(V2 / "checkpoint.pth").description.model
    options = [f"data.data_root={tmp_path / 'moved'}", "model=None"]
    make_runner(tmp_path, *options, model=model, load_from=str(V2 / "checkpoint.pth")).test()
    assert read_run(*find_prediction_files([tmp_path])).about["leak"]["same_file"] == 40


def test_version_2_predictions_keep_their_score_and_their_leak_check(msdnn):
    board = msdnn("leaderboard", V2 / "predictions.json")[1]
    assert "16.33" in board
    assert "not checked" not in board


def test_a_version_1_checkpoint_keeps_its_training_state():
    checkpoint = load_checkpoint(V1 / "checkpoint.pth")
    assert checkpoint["meta"]["epoch"] == 1
    assert checkpoint["optimizer"]["state"] and checkpoint["param_schedulers"]


def test_version_1_predictions_match_their_split_list():
    run, records = read_run(V1 / "predictions.json"), read_list(V1 / "test.csv").checked()
    assert sorted(run.ages) == sorted(record.age for record in records)
    assert np.abs(run.predictions - run.ages).mean() == pytest.approx(26.242, abs=1e-3)
    assert run.intervals.shape == (len(records), 2)


def test_a_version_1_checkpoint_resumes_and_is_never_taken_for_clean(tmp_path, make_runner):
    write_synthetic_set(tmp_path / "faces", {"train": 32, "val": 8})
    shutil.copy(V1 / "checkpoint.pth", tmp_path / "epoch_1.pth")
    shutil.copy(V1 / "checkpoint.pth", tmp_path / "best_age_mae_epoch_1.pth")
    shutil.copy(tmp_path / "faces/train.csv", tmp_path / "faces/test.csv")
    data = f"data.data_root={tmp_path / 'faces'}"
    model = ModelFile.open(V1 / "checkpoint.pth").description.model
    make_runner(tmp_path, data, "model=None", model=model, load_from=str(tmp_path)).test()
    assert read_run(*find_prediction_files([tmp_path])).about["leak"]["same_file"] == 32
    runner = make_runner(tmp_path, data, "model=None", model=model, resume=True)
    runner.train()
    resumed = ModelFile.open(tmp_path).provenance
    assert (resumed.epoch, [seen.images for seen in resumed.sets]) == (2, [32, 8])
    assert resumed.gaps  # The sample has no config text to show that it had no parent.
    assert (tmp_path / "earlier_best_age_mae_epoch_1.pth").exists()


def test_a_run_keeps_the_split_that_an_earlier_release_made(
    tmp_path, noise_photos, make_runner, monkeypatch
):
    noise_photos(*(f"{index}.jpg" for index in range(40)))
    (tmp_path / "all.csv").write_text("path,age\n" + "".join(f"{i}.jpg,{i}\n" for i in range(40)))
    folder, data = tmp_path / "run", f"data.data_root={tmp_path}"
    with monkeypatch.context() as earlier:
        earlier.setattr("msdnn_mm.datasets.splits._even_out", lambda *_: None)
        make_runner(folder, data).train()
    tested = sorted(record.age for record in read_list(folder / "lists/test.csv").records)
    make_runner(folder, data, "train_cfg.max_epochs=3", resume=True).train()
    make_runner(folder, data, load_from=str(folder)).test()
    assert sorted(read_run(*find_prediction_files([folder])).ages) == tested
    assert len(tested) != 8  # Which is what a new run would get.


def test_version_1_predictions_are_not_shown_as_checked_for_leaks(msdnn):
    assert "leak not checked" in msdnn("leaderboard", V1 / "predictions.json")[1]
