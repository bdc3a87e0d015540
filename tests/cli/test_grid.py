import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest
import yaml

from msdnn_mm.engine.stock import run_stock
from msdnn_mm.evaluation.runs import find_prediction_files, read_run
from msdnn_mm.locations import CONFIGS
from msdnn_mm.weights.model_file import find_weights


@pytest.fixture
def grid(tmp_path, synthetic, tiny_model, monkeypatch):
    """The command for a grid of a user's own config on a copy of the data."""
    monkeypatch.setenv("MSDNN_DATA", str(shutil.copytree(synthetic, tmp_path / "data")))
    (tmp_path / "mine.py").write_text(f"_base_ = [{str(CONFIGS / 'msdnn_fast_csv.py')!r}]\n")
    settings = {"options": [*tiny_model, "data.cropped=True"], "runs": [{"config": "mine.py"}]}

    def write(**more):
        (tmp_path / "grid.yaml").write_text(yaml.safe_dump(settings | more))
        return ["grid", str(tmp_path / "grid.yaml"), "--work-dir", str(tmp_path)]

    return write


@pytest.fixture
def steps(monkeypatch):
    """Lists a grid's steps as they run."""
    done = []

    def run_and_note(tool, words):
        done.append(tool)
        run_stock(tool, words)

    monkeypatch.setattr("msdnn_mm.engine.grid.run_stock", run_and_note)
    return done


def ranking(folder):
    text = (folder / "leaderboards/grid/leaderboard.csv").read_text()
    return list(csv.DictReader(text.splitlines()))


def drop_last_row(path):
    path.write_text("\n".join(path.read_text().splitlines()[:-1]))


def test_a_grid_goes_on_after_a_kill_and_skips_what_is_finished(tmp_path, grid, steps, msdnn):
    command = grid(seeds=[0, 1])
    assert msdnn(*command)[0] == 0
    for note in (tmp_path / "mine/seed1/grid").glob("done-*"):  # As a kill after training would.
        note.unlink()
    assert [msdnn(*command)[0] for _ in range(2)] == [0, 0]
    assert steps == ["train", "test"] * 3
    seeds = {row["model"]: row["seeds"] for row in ranking(tmp_path)}
    assert seeds == {"mine": "2", "constant guess": ""}


def test_a_grid_never_republishes_a_result_that_is_out_of_date(
    tmp_path, grid, steps, msdnn, monkeypatch
):
    command, config = grid(), (tmp_path / "mine.py").read_text()
    assert msdnn(*command)[0] == 0
    monkeypatch.setenv("MSDNN_DATA", str(data := (tmp_path / "data").rename(tmp_path / "moved")))
    assert (msdnn(*command)[0], len(steps)) == (0, 2)

    drop_last_row(data / "test.csv")
    assert (msdnn(*command)[0], steps[2:]) == (0, ["test"])
    assert len(ranking(tmp_path)) == 2

    assert "other settings" in msdnn(*command, "--cfg-options", "train_cfg.max_epochs=3")[2]
    (tmp_path / "mine.py").write_text(config + "precision = 'fp32'\n")
    assert "other settings" in msdnn(*command)[2]
    (tmp_path / "mine.py").write_text(config)
    drop_last_row(data / "train.csv")
    assert "images or labels" in msdnn(*command)[2]
    assert len(steps) == 3


def test_a_grid_notices_that_its_starting_weights_have_changed(tmp_path, grid, trained, msdnn):
    weights = shutil.copy(find_weights(trained), tmp_path / "start.pth")
    start = ["model.init_cfg.type=Pretrained", f"model.init_cfg.checkpoint={weights}"]
    assert msdnn(*grid(), "--cfg-options", *start)[0] == 0
    shutil.copy(find_weights(tmp_path / "mine/seed0"), weights)
    assert "other settings" in msdnn(*grid(), "--cfg-options", *start)[2]


def test_folds_give_one_table_in_which_each_image_is_tested_once(tmp_path, grid, msdnn):
    data = tmp_path / "data"
    rows = (data / "train.csv").read_text().splitlines()[1:]
    rows = [f"{row.rpartition(',')[0]},p{index // 4}" for index, row in enumerate(rows)]
    (data / "all.csv").write_text("\n".join(["path,age,subject", *rows]))
    runs = [{"config": "mine.py"}, {"config": "mine.py", "name": "coral"}]
    runs[1]["options"] = ["model.head.type=CORALHead"]
    options = ["--cfg-options", "data.table=all.csv", "train_cfg.max_epochs=1"]
    status, out, _ = msdnn(*grid(folds=3, runs=runs), *options)
    assert (status, out.count("data, 3 folds"), out.count("64 images in 3 folds")) == (0, 1, 1)
    assert "LEAK" not in out and "not checked" not in out
    folds = [read_run(path) for path in find_prediction_files([tmp_path / "mine"])]
    assert sorted(path for run in folds for path in run.paths) == sorted(
        r.split(",")[0] for r in rows
    )
    assert sum(len(set(run.labels["subject"])) for run in folds) == 16
    errors = [np.abs(run.predictions - run.ages) for run in folds]
    maes, (row,) = (
        list(map(np.mean, errors)),
        (r for r in ranking(tmp_path) if r["model"] == "mine"),
    )
    assert [float(row[key]) for key in ("MAE", "fold mean", "fold SD")] == pytest.approx(
        [np.concatenate(errors).mean(), np.mean(maes), np.std(maes, ddof=1)]
    )
    assert "fold 1 alone" in msdnn("leaderboard", tmp_path / "mine/seed0_fold1")[1]


def test_a_failed_step_names_its_cause(grid, msdnn):
    status, _, errors = msdnn(*grid(), "--cfg-options", "model.head.sigma=-1")
    assert status == 2 and "sigma must be positive" in errors


def test_a_step_in_other_processes_ends_when_the_grid_is_killed():
    child = "from msdnn_mm.utils.processes import *; import time\n"
    child += "exit_with_parent(); print(flush=True); time.sleep(60)"
    parent = "from msdnn_mm.utils.processes import *; import sys\n"
    parent += f"run_tied([sys.executable, '-c', {child!r}], sys.stdout)"
    with subprocess.Popen([sys.executable, "-c", parent], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"\n"
        process.kill()
        process.communicate(timeout=20)  # The pipe closes only when the child has gone too.
