import json
import pickle
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch

from msdnn_mm import InputError
from msdnn_mm.engine.configs import load_config
from msdnn_mm.evaluation.runs import find_prediction_files, read_run
from msdnn_mm.weights.mm_loaders import load_checkpoint
from msdnn_mm.weights.model_file import ModelFile
from msdnn_mm.weights.rebuild import load_model

# A threshold that no epoch meets, so the rate halves after every validation but the first.
PLATEAU = [
    "device=cpu",  # A GPU's fastest kernels add in no fixed order.
    "param_scheduler.patience=0",
    "param_scheduler.factor=0.5",
    "param_scheduler.threshold=0.9",
]
PAPER = {"config": "msdnn_mobilenetv3_utkface"}
KILLED = """
import os, pathlib, sys
from msdnn_mm.cli.main import main
real, fatal = pathlib.Path.replace, sys.argv[1]
def replace(self, target):
    if pathlib.Path(target).name == fatal:
        os.kill(os.getpid(), 9)
    return real(self, target)
pathlib.Path.replace = replace
main(sys.argv[2:])
"""


def outcome(folder):
    last, (best,) = load_checkpoint(folder / "epoch_4.pth"), folder.glob("best_*.pth")
    weights = [
        torch.cat([t.flatten() for t in c["state_dict"].values()])
        for c in (last, load_checkpoint(best))
    ]
    return last["optimizer"]["param_groups"][0]["lr"], best.name, [w.tolist() for w in weights]


@pytest.fixture(scope="module")
def unbroken(make_runner, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    make_runner(folder, *PLATEAU, "train_cfg.max_epochs=4", **PAPER).train()
    assert outcome(folder)[0] == 1e-3 / 8
    return outcome(folder)


@pytest.mark.parametrize("killed_at", ["epoch_1.pth", "epoch_3.pth"])
def test_a_killed_run_resumes_to_the_same_end(tmp_path, tiny, msdnn, unbroken, killed_at):
    command = ["train", PAPER["config"], "--work-dir", str(tmp_path), "--resume", "--cfg-options"]
    command += [*tiny, *PLATEAU, "train_cfg.max_epochs=4"]
    killed = subprocess.run([sys.executable, "-c", KILLED, killed_at, *command])
    assert killed.returncode == -signal.SIGKILL
    assert msdnn(*command)[0] == 0
    assert outcome(tmp_path) == unbroken
    assert not list(tmp_path.glob(".*.partial"))


@pytest.mark.parametrize("writes", [2, 4, 6])
def test_a_full_disk_resumes_to_the_same_end(tmp_path, make_runner, full_disk, unbroken, writes):
    free = full_disk(after=writes)
    with pytest.raises(OSError, match="No space"):
        make_runner(tmp_path, *PLATEAU, "train_cfg.max_epochs=4", **PAPER).train()
    free()
    make_runner(tmp_path, *PLATEAU, "train_cfg.max_epochs=4", resume=True, **PAPER).train()
    assert outcome(tmp_path) == unbroken


def test_a_resumed_run_keeps_its_average_of_the_weights(tmp_path, make_runner, full_disk):
    options = ["train_cfg.max_epochs=4", "train_dataloader.batch_size=8", "device=cpu"]
    make_runner(tmp_path / "whole", *options).train()
    free = full_disk(after=6)
    with pytest.raises(OSError, match="No space"):
        make_runner(tmp_path / "broken", *options).train()
    free()
    assert list((tmp_path / "broken").glob("epoch_[123].pth"))
    make_runner(tmp_path / "broken", *options, resume=True).train()
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")


def test_the_best_checkpoint_holds_the_weights_that_were_validated(tmp_path, trained, make_runner):
    best = load_checkpoint(trained)["message_hub"]["runtime_info"]["best_score"]
    runner = make_runner(tmp_path, "test_dataloader.dataset.split=val", load_from=str(trained))
    assert runner.test()["age/mae"] == pytest.approx(best)


def test_a_nan_stops_the_run_and_the_best_checkpoint_survives(tmp_path, make_runner):
    runner = make_runner(tmp_path)

    def poison(module, inputs, outputs):
        return outputs * float("nan") if runner.epoch == 1 and module.training else outputs

    runner.model.head.register_forward_hook(poison)
    with pytest.raises(InputError, match="loss is nan"):
        runner.train()
    assert load_model(ModelFile.open(tmp_path))[1].provenance.epoch == 1


def test_training_says_when_it_has_too_few_faces_for_probabilities(tmp_path, make_runner):
    make_runner(tmp_path, "log_level=WARNING").train()
    assert "gives no probabilities" in next(tmp_path.glob("*/*.log")).read_text()


def test_a_finished_run_is_not_overwritten(trained, make_runner):
    before = {path: path.read_bytes() for path in trained.iterdir() if path.is_file()}
    with pytest.raises(InputError, match="earlier run"):
        make_runner(trained).train()
    assert {path: path.read_bytes() for path in before} == before


def test_problems_in_every_split_are_listed_before_training(tmp_path, synthetic, make_runner):
    data = shutil.copytree(synthetic, tmp_path / "data")
    (data / "images/train_3.jpg").unlink()
    (data / "images/test_0.jpg").write_text("broken")
    with pytest.raises(InputError, match=r"(?s)train\.csv, row 5.*test\.csv, row 2"):
        make_runner(tmp_path, f"data.data_root={data}").train()


def test_a_test_run_saves_predictions_that_give_its_metrics(tmp_path, trained, make_runner):
    metrics = make_runner(tmp_path, load_from=str(trained)).test()
    run = read_run(*find_prediction_files([tmp_path]))
    assert np.abs(run.predictions - run.ages).mean() == pytest.approx(metrics["age/mae"])
    assert metrics["age/mae"] < 0.6 * np.abs(run.ages - np.median(run.ages)).mean()
    assert (run.about["seed"], run.about["config"]) == (0, "msdnn_fast_csv.py")
    assert run.about["leak"]["seen_person"] == 0
    assert run.intervals.shape == (21, 2)


@pytest.mark.parametrize("deleted", ["train_0.jpg", "train_*.jpg"])
def test_a_leak_is_found_after_training_photos_are_deleted(
    tmp_path, synthetic, make_runner, deleted
):
    data = shutil.copytree(synthetic, tmp_path / "data")
    for split, count in (("train", 16), ("test", 4)):
        rows = [f"images/{split}_{i}.jpg,30,{split * i or 'shared'}" for i in range(count)]
        (data / f"{split}.csv").write_text("\n".join(["path,age,subject", *rows]))
    make_runner(tmp_path, f"data.data_root={data}").train()
    for photo in (data / "images").glob(deleted):
        photo.unlink()
    make_runner(tmp_path, f"data.data_root={data}", load_from=str(tmp_path)).test()
    assert read_run(*find_prediction_files([tmp_path])).about["leak"]["seen_person"] == 1


def test_a_seeded_split_that_has_changed_is_not_tested_on(tmp_path, synthetic, make_runner):
    data = shutil.copytree(synthetic, tmp_path / "data", ignore=shutil.ignore_patterns("*.csv"))
    rows, here = (synthetic / "train.csv").read_text().splitlines(), f"data.data_root={data}"
    (data / "all.csv").write_text("\n".join(rows[:50]))
    make_runner(tmp_path, here).train()
    first = make_runner(tmp_path, here, load_from=str(tmp_path)).test()
    (data / "all.csv").write_text("\n".join(rows))
    with pytest.raises(InputError, match=r"data\.lists="):
        make_runner(tmp_path, here, load_from=str(tmp_path)).test()
    saved = f"data.lists={tmp_path / 'lists'}"
    assert make_runner(tmp_path, here, saved, load_from=str(tmp_path)).test() == first


def test_the_stock_flags_work(tmp_path, tiny, msdnn):
    options = ["--work-dir", tmp_path, "--cfg-options", *tiny, "param_scheduler=None"]
    assert msdnn("train", PAPER["config"], "--amp", "--auto-scale-lr", *options)[0] == 0
    assert load_checkpoint(tmp_path / "epoch_2.pth")["optimizer"]["param_groups"][0]["lr"] == 5e-4
    scores = set()
    for index, flags in enumerate(([], ["--tta"], ["--amp", "--show-dir", tmp_path / "shown"])):
        out = ["--out", tmp_path / f"{index}.json", "--out-item", "metrics"]
        assert msdnn("test", PAPER["config"], tmp_path, *flags, *out, *options)[::2] == (0, "")
        scores.add(json.loads(out[1].read_text())["age/mae"])
    assert len(scores) == len(find_prediction_files([tmp_path])) == 3
    assert len(list((tmp_path / "shown").glob("*.png"))) == 21
    assert msdnn("test", PAPER["config"], tmp_path, "--out", tmp_path / "p.pkl", *options)[::2] == (
        0,
        "",
    )
    assert (tmp_path / "p.pkl").stat().st_size > 21 * 8


def test_two_processes_train_and_evaluate_as_one_does(
    tmp_path, root, tiny, make_runner, monkeypatch
):
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=":")
    monkeypatch.setenv("PORT", "29613")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("MSDNN_CACHE", str(tmp_path / "cache"))
    options = ["--work-dir", tmp_path / "two", "--cfg-options", *tiny]
    subprocess.run([root / "tools/dist_train.sh", "msdnn_fast_csv", "2", *options], check=True)
    subprocess.run(
        [
            root / "tools/dist_test.sh",
            "msdnn_fast_csv",
            tmp_path / "two",
            "2",
            "--out",
            tmp_path / "m.json",
            "--out-item",
            "metrics",
            *options,
        ],
        check=True,
    )
    metrics = make_runner(tmp_path / "one", "device=cpu", load_from=str(tmp_path / "two")).test()
    assert json.loads((tmp_path / "m.json").read_text()) == pytest.approx(metrics, abs=1e-4)
    one, two = (read_run(*find_prediction_files([tmp_path / name])) for name in ("one", "two"))
    assert two.predictions == pytest.approx(one.predictions, abs=1e-3)


def test_the_slurm_launcher_passes_its_arguments_whole(tmp_path, root, monkeypatch):
    (tmp_path / "srun").write_text('#!/bin/sh\nprintf "%s\\n" "$@"')
    (tmp_path / "srun").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    words = subprocess.check_output(
        [root / "tools/slurm_train.sh", "p", "j", "a b.py", "w", "--amp"], text=True
    )
    assert words.splitlines()[-7:] == [
        str(root / "tools/train.py"),
        "a b.py",
        "--work-dir",
        "w",
        "--amp",
        "--launcher",
        "slurm",
    ]


@pytest.mark.parametrize("exported", [False, True])
def test_fine_tuning_starts_from_the_files_model(tmp_path, trained, synthetic, msdnn, exported):
    source = tmp_path / "model.onnx" if exported else trained
    if exported:
        msdnn("export", trained, source)
    options = [
        f"finetune_from={source}",
        f"data.data_root={synthetic}",
        "optim_wrapper.optimizer.lr=0",
    ]
    assert (
        msdnn(
            "train",
            "msdnn_finetune_csv",
            "--work-dir",
            tmp_path,
            "--cfg-options",
            *options,
            "train_cfg.max_epochs=1",
        )[0]
        == 0
    )
    (before, old), (after, new) = (
        load_model(ModelFile.open(trained)),
        load_model(ModelFile.open(tmp_path)),
    )
    assert all(map(torch.equal, before.parameters(), after.parameters()))
    assert new.framing == old.framing


def test_a_resumed_fine_tuning_no_longer_needs_its_source(tmp_path, trained, synthetic, msdnn):
    source = shutil.copy(ModelFile.open(trained).path, tmp_path / "source.pth")
    command = ["train", "msdnn_finetune_csv", "--resume", "--work-dir", tmp_path / "run"]
    command += ["--cfg-options", f"finetune_from={source}", f"data.data_root={synthetic}"]
    assert msdnn(*command, "train_cfg.max_epochs=1")[0] == 0
    source.unlink()
    assert msdnn(*command, "train_cfg.max_epochs=2")[0] == 0
    resumed = ModelFile.open(tmp_path / "run" / "epoch_2.pth")
    assert resumed.description.framing == ModelFile.open(trained).description.framing


def test_a_student_learns_from_its_teacher_alone(tmp_path, trained, synthetic, make_runner):
    data = shutil.copytree(synthetic, tmp_path / "data")
    (data / "train.csv").write_text(
        "path,age\n" + "".join(f"images/train_{i}.jpg,45\n" for i in range(64))
    )
    hook = [{"type": "DistillationHook", "teacher": str(trained), "share": 1.0}]
    options = [
        f"data.data_root={data}",
        "train_cfg.max_epochs=20",
        "optim_wrapper.optimizer.lr=5e-3",
        "model.head.sigma=10",
        "model.data_preprocessor.augments=[]",
    ]
    runner = make_runner(tmp_path, *options, custom_hooks=hook)
    runner.train()
    assert runner.message_hub.get_info("best_score") < 15  # The constant 45 scores over 20.


def test_the_workers_that_a_gpu_gets_serve_the_same_batches(tmp_path, make_runner):
    plain = make_runner(tmp_path / "plain", "device=cpu", "model.data_preprocessor.augments=[]")
    plain.train()
    # As Windows and macOS hand a dataset to a worker.
    dataset = pickle.loads(pickle.dumps(plain.train_dataloader.dataset))
    settings = load_config("msdnn_fast_csv").val_dataloader | {"dataset": dataset, "num_workers": 2}
    faces = torch.cat([batch["faces"] for batch in plain.build_dataloader(settings)])
    assert faces.equal(torch.stack([item["faces"] for item in plain.train_dataloader.dataset]))
