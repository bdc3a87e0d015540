"""MMPretrain's own tools, unmodified, on our configs."""

import runpy
import sys
from types import ModuleType

import numpy as np
import pytest
import torch
from mmengine.optim import build_optim_wrapper
from mmpretrain import FeatureExtractor, get_model, inference_model, list_models
from mmpretrain.registry import MODELS
from PIL import Image

from msdnn_mm import AgeEstimator
from msdnn_mm.compat.imports import stock_tool
from msdnn_mm.engine.configs import load_config
from msdnn_mm.locations import CONFIGS, SHIPPED_CONFIG, SHIPPED_MODEL, find_config


@pytest.fixture(scope="module")
def photo(hopper, tmp_path_factory):
    hopper.save(path := tmp_path_factory.mktemp("photo") / "portrait.png")
    return str(path)


@pytest.fixture
def run_tool(monkeypatch):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(stock_tool(f"visualization/{name}.py")), run_name="__main__")

    return run


def test_models_are_listed_and_built_by_name():
    assert {"msdnn", "msdnn_fast_csv", "msdnn_effnet_morph2"} <= set(list_models("*msdnn*"))
    assert get_model("msdnn_mobilenetv3_utkface").head.fc.in_features == 448


def test_inference_by_name_gives_our_own_age(photo):
    age = AgeEstimator().predict(photo)[0].age
    result = inference_model("msdnn", photo)
    assert result["pred_label"] == round(age)
    assert result["pred_scores"] @ np.arange(len(result["pred_scores"])) == pytest.approx(
        age, abs=0.02
    )


def test_features_are_of_a_face_framed_as_the_checkpoint_was_trained(photo, trained):
    config = load_config("demo_synthetic", ["data.size=200"])
    model = get_model(config, pretrained=str(trained))
    get_model("msdnn_fast_csv")  # Another model in between changes nothing.
    (features,) = FeatureExtractor(model)(photo)
    (sample,) = model.head.predict([features[0][None]])
    expected = AgeEstimator(trained, device="cpu").predict(photo)[0].age
    assert sample.pred_age == pytest.approx(expected, abs=1e-3)


def test_browse_dataset_shows_aligned_crops(tmp_path, synthetic, run_tool):
    options = [f"train_dataloader.dataset.{o}" for o in (f"data_root={synthetic}", "cropped=True")]
    flags = ["-o", tmp_path, "--not-show", "-n", 2, "--mode", "original"]
    run_tool("browse_dataset", CONFIGS / "msdnn_fast_csv.py", *flags, "--cfg-options", *options)
    shown = Image.open(tmp_path / "train_1.jpg")
    original = Image.open(synthetic / "images/train_1.jpg").resize(shown.size)
    assert np.abs(np.subtract(shown, original, dtype=float)).mean() < 10


def test_vis_cam_draws_on_the_models_own_crop(tmp_path, photo, run_tool, monkeypatch):
    # It imports this, which recent setuptools lacks, and uses it only for --target-category.
    monkeypatch.setitem(sys.modules, "pkg_resources", ModuleType("pkg_resources"))
    out = tmp_path / "cam.png"
    run_tool("vis_cam", photo, find_config(SHIPPED_CONFIG), SHIPPED_MODEL, "--save-path", out)
    assert Image.open(out).size == (AgeEstimator().description.framing.size,) * 2


@pytest.mark.parametrize(
    ("name", "first", "second", "layers"),
    [("test_vit", "patch_embed", "blocks.0.", 7), ("test_convnext", "stem", "stages_0.", None)],
)
def test_learning_rates_decay_by_layer_on_a_timm_model(name, first, second, layers):
    backbone = {"type": "TimmStages", "model_name": name, "pretrained": False}
    model = MODELS.build({"type": "AgeRegressor", "backbone": backbone})
    settings = {
        "constructor": "LearningRateDecayOptimWrapperConstructor",
        "optimizer": {"type": "AdamW", "lr": 1.0, "weight_decay": 0.1},
        "paramwise_cfg": {"layer_decay_rate": 0.5},
    }
    groups = build_optim_wrapper(model, settings).param_groups
    rates = {group["param_name"]: group["lr"] for group in groups if "param_name" in group}
    start, following = (
        min(rate for name, rate in rates.items() if part in name) for part in (first, second)
    )
    assert rates["head.fc.weight"] == 1
    assert following == 2 * start == 2 * min(rates.values())
    if layers:  # The embedding, and six blocks.
        assert start == 0.5**layers


def test_a_caption_fits_a_small_crop(tmp_path, trained, tiny, msdnn):
    flags = ["--work-dir", tmp_path, "--show-dir", tmp_path / "shown"]
    assert msdnn("test", "msdnn_fast_csv", trained, *flags, "--cfg-options", *tiny)[0] == 0
    for file in (tmp_path / "shown").iterdir():
        is_plate = (torch.tensor(np.array(Image.open(file)))[0] == torch.tensor([255, 212, 0])).all(
            1
        )
        assert is_plate[0]
        assert not is_plate[-1]
