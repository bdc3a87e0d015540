import csv
import shutil
import subprocess
import sys
import time

import psutil
import pytest
import yaml

from msdnn_mm.locations import CONFIGS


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
def steps(msdnn, monkeypatch):
    """Runs a grid's steps in this process, and lists them."""
    done = []

    def run_here(words, output):
        done.append(words[3])
        return msdnn(*words[3:])[0]

    monkeypatch.setattr("msdnn_mm.engine.grid.run_tied", run_here)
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


def test_a_killed_grid_takes_its_training_with_it(tmp_path, grid):
    command = [*grid(), "--cfg-options", "train_cfg.max_epochs=100000"]
    parent = psutil.Popen([sys.executable, "-m", "msdnn_mm", *command], stdout=subprocess.DEVNULL)
    while not any(tmp_path.glob("mine/seed0/epoch_*.pth")):
        assert parent.poll() is None
        time.sleep(0.1)
    (training,) = parent.children()
    parent.kill()
    deadline = time.monotonic() + 20
    try:
        while training.is_running() and training.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)
    except psutil.NoSuchProcess:
        pass
    except AssertionError:
        training.kill()
        raise
