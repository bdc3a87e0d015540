"""Heads on saved features run one to a core, and that changes no result."""

import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

from msdnn_mm.engine.grid_file import Job
from msdnn_mm.engine.side_by_side import light_jobs
from msdnn_mm.evaluation.runs import find_prediction_files, read_run
from msdnn_mm.locations import CONFIGS, find_config
from msdnn_mm.models.backbones.foundations import FOUNDATIONS

# A module of the user's own, which every process must find.
PLUGIN = """
import os, timm, torch
from msdnn_mm.models.backbones.foundations import FOUNDATIONS, Foundation, HubFile

class Seeded(Foundation):
    def load(self, size):
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            return timm.create_model("test_vit", num_classes=0, img_size=size).eval()

FOUNDATIONS["seeded"] = Seeded("test_vit", HubFile("a/b", "5" * 64))
open(f"{__file__}.{os.getpid()}.imported", "w").close()
"""


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_only_jobs_whose_features_are_already_saved_are_shared_out(two_threads):
    def shared_out(*runs):
        jobs = [
            Job(name, find_config(config), seed, ["device=cpu", *options], {"own": []})
            for name, config, *options in runs
            for seed in range(3)
        ]
        return [f"{job.name}{job.seed}" for job in light_jobs(jobs)]

    plain = ("a", "msdnn_frozen_csv")
    head = ("b", "msdnn_frozen_csv", "model.head.type=DEXHead", "model.backbone.out_indices=(3,5)")
    assert shared_out(plain, head) == ["a1", "a2", "b0", "b1", "b2"]
    assert shared_out(plain, (*head, "data.margin=0.3")) == ["a1", "a2", "b1", "b2"]
    assert not shared_out(plain)  # Too few to pay for the processes.
    assert not shared_out(plain, ("b", "msdnn_fast_csv"))
    assert not shared_out(plain, (*head, "load_from=work_dirs/a/seed2"))
    assert not shared_out(plain, ("b", "msdnn_large"))


def test_side_by_side_gives_what_in_turn_gives(
    tmp_path, synthetic, msdnn, two_threads, monkeypatch
):
    (tmp_path / "seeded_plugin.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(FOUNDATIONS, "seeded", None)  # So that it is taken out again.
    (tmp_path / "mine.py").write_text(
        f"_base_ = [{str(CONFIGS / 'msdnn_frozen_csv.py')!r}]\n"
        "custom_imports = dict(imports=['msdnn_mm.plugin', 'seeded_plugin'])\n"
        "model = dict(backbone=dict(name='seeded', img_size=48, out_indices=(1, 3)))\n"
        f"data = dict(data_root={str(synthetic)!r}, cropped=True, size=48)\n"
        "train_cfg = dict(max_epochs=2)\nprecision = 'fp32'\ndevice = 'cpu'\n"
    )
    (grid := tmp_path / "grid.yaml").write_text(
        yaml.safe_dump({"seeds": [0, 1, 2, 3, 4], "runs": [{"config": "mine.py"}]})
    )

    def predictions(folder: Path):
        status, out, _ = msdnn("grid", grid, "--work-dir", folder)
        assert (status, out.count(": train\n"), out.count(": test own\n")) == (0, 5, 5)
        return np.array([read_run(file).predictions for file in find_prediction_files([folder])])

    beside = predictions(tmp_path / "beside")
    assert len(list(tmp_path.glob("*.imported"))) > 1
    torch.set_num_threads(1)
    assert beside.shape == (5, 21)
    assert beside == pytest.approx(predictions(tmp_path / "in turn"), abs=1e-3)
    del sys.modules["seeded_plugin"]
