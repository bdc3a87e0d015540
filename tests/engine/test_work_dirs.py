import shutil

import pytest

from msdnn_mm import InputError
from msdnn_mm.formats.work_dir import WorkDir
from msdnn_mm.weights.mm_loaders import load_checkpoint


def test_two_runs_cannot_share_a_folder(tmp_path, make_runner, trained, monkeypatch):
    monkeypatch.setattr("msdnn_mm.formats.work_dir._LOCK_WAIT_SECONDS", 0)
    with WorkDir(tmp_path).locked(), pytest.raises(InputError, match="Another run is training"):
        make_runner(tmp_path, resume=True).train()
    assert not (tmp_path / "lists").exists()
    make_runner(tmp_path).train()
    with pytest.raises(InputError, match="earlier run"):
        make_runner(tmp_path, resume=True, load_from=str(trained / "epoch_20.pth")).train()


@pytest.mark.parametrize(("split", "images"), [("val", "validation"), ("train", "training")])
def test_resuming_needs_the_same_pictures_and_ages_wherever_they_are(
    tmp_path, synthetic, make_runner, split, images
):
    data = shutil.copytree(synthetic, tmp_path / "data")
    make_runner(tmp_path, f"data.data_root={data}").train()
    data = data.rename(tmp_path / "moved")
    options = [f"data.data_root={data}", "train_cfg.max_epochs=3"]
    listed = (data / f"{split}.csv").read_text()
    (data / f"{split}.csv").write_text(listed.replace(f"/{split}_1.jpg", "/test_1.jpg"))
    with pytest.raises(InputError, match=f"The {images} images or their ages have changed"):
        make_runner(tmp_path, *options, resume=True).train()
    make_runner(tmp_path, *options, f"data.lists={tmp_path / 'lists'}", resume=True).train()
    assert (tmp_path / "epoch_3.pth").exists()


def test_a_truncated_newest_checkpoint_gives_way_to_the_one_before(tmp_path, make_runner):
    options = ["default_hooks.checkpoint.max_keep_ckpts=2", "train_cfg.max_epochs=3"]
    make_runner(tmp_path, *options).train()
    newest, before = WorkDir(tmp_path).epoch_files()
    whole = load_checkpoint(newest)["state_dict"]
    newest.write_bytes(newest.read_bytes()[:5000])
    make_runner(tmp_path, *options, resume=True).train()
    assert load_checkpoint(newest)["state_dict"]["head.fc.weight"].equal(whole["head.fc.weight"])
    for path in (newest, before):
        path.write_bytes(b"")
    with pytest.raises(InputError, match="damaged"):
        make_runner(tmp_path, *options, resume=True).train()


def test_a_test_saves_its_predictions_with_the_run(tmp_path, trained, tiny, msdnn, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = shutil.copytree(trained, tmp_path / "my run")
    assert msdnn("test", "msdnn_fast_csv", run, "--cfg-options", *tiny)[0] == 0
    assert msdnn("leaderboard", run)[0] == 0
    assert not (tmp_path / "work_dirs").exists()


@pytest.mark.parametrize("averaging", [True, False])
def test_weight_averaging_is_a_setting_that_custom_hooks_leave_alone(
    tmp_path, make_runner, averaging
):
    options = [] if averaging else ["weight_averaging=False"]
    runner = make_runner(tmp_path, *options, custom_hooks=[{"type": "EmptyCacheHook"}])
    names = [type(hook).__name__ for hook in runner.hooks]
    assert (names.count("EMAHook"), names.count("EmptyCacheHook")) == (averaging, 1)
