import functools
import http.server
import json
import os
import subprocess
import sys
import threading

import pytest
import torch
from mmengine.runner import CheckpointLoader
from mmpretrain import get_model

from msdnn_mm import AgeEstimator, InputError
from msdnn_mm.compat.imports import stock_tool
from msdnn_mm.engine.configs import load_config
from msdnn_mm.weights.mm_loaders import load_checkpoint
from msdnn_mm.weights.model_file import ModelFile
from msdnn_mm.weights.rebuild import load_model


class Calls:
    def __init__(self, *reduction):
        self.reduction = reduction

    def __reduce__(self):
        return self.reduction


def edited(trained, path, **changes):
    checkpoint = load_checkpoint(trained)
    checkpoint["meta"]["msdnn_mm"] = json.dumps(
        json.loads(checkpoint["meta"]["msdnn_mm"]) | changes
    )
    torch.save(checkpoint, path)
    return path


def test_pickled_code_does_not_run_from_a_file_or_a_url(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    torch.save({"x": Calls(os.mkdir, (str(tmp_path / "ran"),))}, tmp_path / "a.pth")
    torch.save({"x": Calls(getattr, ("text", "upper"))}, tmp_path / "b.pth")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        for source in (
            tmp_path / "a.pth",
            tmp_path / "b.pth",
            f"http://127.0.0.1:{server.server_port}/a.pth",
        ):
            with pytest.raises(InputError, match="holds code"):
                CheckpointLoader.load_checkpoint(str(source))
    assert not (tmp_path / "ran").exists()


def test_stored_config_text_does_not_run_on_resume(tmp_path, trained, make_runner):
    checkpoint = load_checkpoint(trained / "epoch_20.pth")
    checkpoint["meta"]["config"] = f"open({str(tmp_path / 'ran')!r}, 'w').close()"
    torch.save(checkpoint, tmp_path / "a.pth")
    runner = make_runner(
        tmp_path, "train_cfg.max_epochs=21", resume=True, load_from=str(tmp_path / "a.pth")
    )
    runner.train()
    assert runner.epoch == 21
    assert not (tmp_path / "ran").exists()


def test_a_stored_model_can_name_only_registered_layers(tmp_path, trained):
    call = {"type": "os.makedirs", "name": str(tmp_path / "ran")}
    for model in (
        call,
        {"type": "AgeRegressor", "backbone": call},
        {"type": "HuggingFaceClassifier"},
    ):
        with pytest.raises(InputError, match="not registered"):
            load_model(ModelFile.open(edited(trained, tmp_path / "a.pth", model=model)))
    assert not (tmp_path / "ran").exists()


def test_corrupt_foreign_and_newer_files_are_refused(tmp_path, trained):
    (tmp_path / "cut.pth").write_bytes((trained / "epoch_20.pth").read_bytes()[:9000])
    (tmp_path / "cut.onnx").write_text("not a model")
    torch.save({"weight": torch.ones(1)}, tmp_path / "foreign.pth")
    edited(trained, tmp_path / "newer.pth", version=99)
    causes = {
        "cut.pth": "damaged",
        "cut.onnx": "damaged",
        "foreign.pth": "does not describe",
        "newer.pth": "Upgrade",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            AgeEstimator(tmp_path / name)


def test_get_model_loads_a_checkpoint_and_refuses_a_mismatch(trained, tiny):
    checkpoint, images = str(*trained.glob("best_*.pth")), torch.randn(2, 3, 48, 48)
    model = get_model(load_config("msdnn_fast_csv", tiny), pretrained=checkpoint)
    assert model(images).equal(load_model(ModelFile.open(checkpoint))[0](images))
    with pytest.raises(InputError, match="does not fit"):
        get_model(load_config("msdnn_mobilenetv3_utkface", tiny), pretrained=checkpoint)


def test_an_all_stock_config_trains_through_mmpretrains_script_and_exports(
    tmp_path, synthetic, msdnn
):
    config = tmp_path / "mine.py"
    config.write_text(f"""
custom_imports = dict(imports=["msdnn_mm"])
default_scope = "mmpretrain"
model = dict(
    type="ImageClassifier",
    backbone=dict(type="ResNet", depth=18, out_indices=(0, 1)),
    neck=dict(type="MultiStageNeck"),
    head=dict(type="AgeRegressionHead", in_channels=192),
)
data_preprocessor = dict(mean=[100, 110, 120], std=[50, 60, 70], to_rgb=True)
pipeline = [dict(type="PackInputs")]
faces = dict(type="AgeCSV", data_root={str(synthetic)!r}, size=32, pipeline=pipeline)
sampler = dict(type="DefaultSampler")
train_dataloader = dict(batch_size=32, num_workers=1, dataset=faces, sampler=sampler)
optim_wrapper = dict(optimizer=dict(type="AdamW"))
train_cfg = dict(by_epoch=True, max_epochs=1)
""")
    subprocess.run(
        [sys.executable, stock_tool("train.py"), config, "--work-dir", tmp_path / "run"], check=True
    )
    assert msdnn("export", tmp_path / "run", tmp_path / "m.onnx", "--config", config)[0] == 0
    loaded = load_config(str(config), [])
    model = get_model(loaded, pretrained=str(tmp_path / "run"))
    face = torch.randint(256, (32, 32, 3), dtype=torch.uint8)
    (expected,) = model.test_step({"inputs": face.permute(2, 0, 1).flip(0)[None]})
    (actual,) = AgeEstimator(tmp_path / "m.onnx").predict(face.numpy(), cropped=True)
    assert actual.age == pytest.approx(expected.pred_age, abs=1e-3)
