"""Several sources in one run."""

import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageChops

from msdnn_mm import InputError
from msdnn_mm.engine.configs import load_config
from msdnn_mm.engine.data import RunData
from msdnn_mm.engine.loaders import build_loader
from msdnn_mm.engine.runner import AgeRunner
from msdnn_mm.evaluation.runs import find_prediction_files, read_run

SPLITS = ("train", "val", "test")
# Subject 1 trains in the north, and is tested in the south.
NUMBERS = {
    "north": {"train": range(1, 17), "val": range(17, 20), "test": range(20, 23)},
    "south": {"train": range(31, 39), "val": range(39, 44), "test": range(44, 51)},
}


@pytest.fixture(scope="module")
def home(synthetic, tmp_path_factory):
    """Two sets in folders of their own, and as one table with a source column."""
    home = tmp_path_factory.mktemp("sources")
    for split in SPLITS:
        both = ["path,age,subject,Source"]
        for name, numbers in NUMBERS.items():
            (home / name).mkdir(exist_ok=True)
            rows = [f"{n}.jpg,{n + 5},{1 if n == 44 else n}" for n in numbers[split]]
            (home / name / f"{split}.csv").write_text("\n".join(["path,age,subject", *rows]))
            both += [f"{name}/{row},{name}" for row in rows]
            for n in numbers[split]:
                shutil.copy(synthetic / f"images/train_{n}.jpg", home / name / f"{n}.jpg")
        (home / f"{split}.csv").write_text("\n".join(both))
    return home


@pytest.fixture
def configure(home, tiny_model, tmp_path):
    def make(form, *options):
        config = load_config("msdnn_fast_csv", [*tiny_model, *options])
        config.work_dir = str(tmp_path)
        config.data.update(cropped=True, data_root=str(home))
        if form == "sources":
            config.merge_from_dict({"data.sources.north": {}, "data.sources.south": {}})
        for split in SPLITS if form == "concatenated" else ():
            datasets = [
                {"type": "AgeCSV", "split": split, "data_root": str(home / name)}
                for name in NUMBERS
            ]
            config[f"{split}_dataloader"].dataset = {"type": "ConcatDataset", "datasets": datasets}
        return config

    return make


@pytest.mark.parametrize("form", ["sources", "concatenated", "column"])
def test_each_source_is_scored_and_saved_and_has_its_own_people(configure, form, tmp_path, msdnn):
    config = configure(form, "test_dataloader.sampler.shuffle=True")
    trainer = AgeRunner.from_cfg(config)
    trainer.train()
    validated = [trainer.message_hub.get_scalar(f"val/age/{n}/mae").current() for n in NUMBERS]
    assert trainer.message_hub.get_scalar("val/age/mae").current() == pytest.approx(
        np.mean(validated)
    )
    config.load_from = str(tmp_path)
    metrics = AgeRunner.from_cfg(config).test()
    runs = {r.about["test_set"]: r for r in map(read_run, find_prediction_files([tmp_path]))}
    assert {name: len(run.ages) for name, run in runs.items()} == {"north test": 3, "south test": 7}
    maes = [np.abs(run.predictions - run.ages).mean() for run in runs.values()]
    assert [metrics[f"age/{name}/mae"] for name in NUMBERS] == pytest.approx(maes)
    assert metrics["age/mae"] == pytest.approx(np.mean(maes))
    board = msdnn("leaderboard", tmp_path)[1]
    assert "north test" in board and "south test" in board
    assert "LEAK" not in board and "not checked" not in board
    assert runs["south test"].about["leak"]["namesakes"] == 1


def test_sources_can_share_their_people(home, msdnn):
    options = ["--cfg-options", f"data.data_root={home}"]
    assert msdnn("audit", "msdnn_fast_csv", *options)[1].count("shared person:") == 0
    assert msdnn("audit", home / "train.csv", home / "test.csv")[1].count("shared person:") == 0
    shared = msdnn("audit", "msdnn_fast_csv", *options, "data.people=all")[1]
    assert shared.count("shared person:") == 1


def drawn(config, epochs=20):
    loader = AgeRunner.build_dataloader(
        build_loader(RunData.of_config(config).cropped(), "train").config, 0
    )
    samples = []
    for epoch in range(epochs):
        loader.batch_sampler.sampler.set_epoch(epoch)
        samples += map(loader.dataset.get_data_info, loader.batch_sampler.sampler)
    return samples


@pytest.mark.parametrize(
    ("form", "option"),
    [("sources", "data.sources.south.weight=4"), ("column", "data.weight.south=4")],
)
def test_a_sources_weight_multiplies_its_images_chances(configure, form, option):
    counts = Counter(sample["source"] for sample in drawn(configure(form, option)))
    assert counts["south"] / counts["north"] == pytest.approx(4 * 8 / 16, rel=0.1)


def test_ages_can_be_balanced(configure):
    sampler = ["train_dataloader.sampler.type=BalancedSampler"]
    samples = drawn(configure("column", *sampler, "train_dataloader.sampler.balance_ages=1"))
    counts = Counter(sample["gt_age"] // 5 for sample in samples)
    assert list(counts.values()) == pytest.approx([20 * 24 / 6] * 6, rel=0.15)


def test_mms_class_balanced_dataset_trains_and_each_image_is_remembered_once(configure):
    config = configure("sources")
    inner = config.train_dataloader.dataset
    wrapper = {"type": "ClassBalancedDataset", "oversample_thr": 0.3, "dataset": inner}
    config.train_dataloader.dataset = wrapper
    runner = AgeRunner.from_cfg(config)
    runner.train()
    assert len(runner.train_dataloader.dataset) == 24 * 3  # The root of 0.3 * 24, rounded up.
    assert [seen.images for seen in runner.description.provenance.in_role("train")] == [16, 8]


def test_sources_that_a_config_would_ignore_are_refused():
    config = load_config("msdnn_fast_utkface", ["data.sources.mine.cropped=True"])
    with pytest.raises(InputError, match="names a set of its own"):
        RunData.of_config(config)


@pytest.mark.parametrize("cropped", [True, False])
def test_no_source_is_padded_in_training(tmp_path, hopper, cropped, monkeypatch):
    boxes = {"high": (165, 150, 365, 350), "low": (175, 115, 355, 295), "raw": (0, 0, 512, 600)}
    for name, box in boxes.items():
        (tmp_path / name).mkdir()
        for index in range(3):
            ImageChops.offset(hopper, 4 * index, 0).crop(box).save(tmp_path / name / f"{index}.png")
        (tmp_path / name / "list.csv").write_text("path,age\n0.png,70\n1.png,70\n2.png,70")
    sources = {
        name: {"ann_file": "list.csv", "cropped": cropped and name != "raw"} for name in boxes
    }
    data = {"data_root": str(tmp_path), "size": 64, "sources": sources}
    overhangs = []

    def measuring(framing, image, landmarks=None):
        if landmarks is not None:
            # The least-squares similarity from the photo to the crop, worked out afresh.
            scale, shift = np.polyfit(landmarks @ [1, 1j], np.array(framing.template) @ [1, 1j], 1)
            corners = (np.array([0, 1, 1j, 1 + 1j]) - shift) / scale
            places = np.column_stack([corners.real, corners.imag]) / image.size
            overhangs.append(np.abs(places - 0.5).max() - 0.5)
        return np.zeros((64, 64, 3), np.uint8)

    monkeypatch.setattr("msdnn_mm.faces.framing.Framing.crop", measuring)
    monkeypatch.setenv("MSDNN_CACHE", str(tmp_path / "cache"))
    plan = RunData.listed({"train": {"dataset": {"type": "AgeCSV"}}}, data).cropped().plan
    assert len({part.framing for part in plan.all_parts()}) == 1
    assert len(overhangs) >= 6 and max(overhangs) < 0.002
    eyes = np.array(plan.all_parts()[0].framing.template)[:2]
    assert 0.35 < eyes[1, 0] - eyes[0, 0] < 0.7  # Still the whole face.


def test_browse_draws_each_source_as_cached_and_as_augmented(home, tmp_path, msdnn):
    options = [f"data.data_root={home}", "data.cropped=True", "data.size=110"]
    command = ["browse", "msdnn_fast_csv", "--out", tmp_path, "--cfg-options", *options]
    assert [msdnn(*command)[0] for _ in range(2)] == [0, 0]
    crops, augmented = (Image.open(tmp_path / f"{n}.png") for n in ("crops", "augmented"))
    assert (crops.height, augmented.height) == (6 * 20 + 7 * 112, 2 * 20 + 3 * 112)
    youngest = np.asarray(Image.open(home / "north/1.jpg").resize((110, 110), 2), dtype=float)[30:]
    gaps = [np.abs(np.asarray(s)[50:130, :110] - youngest).mean() for s in (crops, augmented)]
    assert gaps[0] < 4 < gaps[1]
