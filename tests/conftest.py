import copy
import errno
import os
from pathlib import Path

import hypothesis
import numpy as np
import pytest
import torch
from matplotlib.cbook import get_sample_data
from PIL import Image

import msdnn_mm.plugin  # noqa: F401
from msdnn_mm.cli.main import main
from msdnn_mm.datasets.synthetic import write_synthetic_set
from msdnn_mm.engine.configs import load_config
from msdnn_mm.engine.runner import AgeRunner

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None
)
hypothesis.settings.load_profile("seeded")

TINY = [
    "model.backbone._delete_=True",
    "model.backbone.type=TimmStages",
    "model.backbone.model_name=test_resnet",
    "model.backbone.pretrained=False",
    "data.size=48",
    "train_dataloader.batch_size=16",
    "train_cfg.max_epochs=2",
    "log_level=ERROR",
]


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    os.environ["MSDNN_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["MSDNN_DATA"] = str(tmp_path_factory.mktemp("no data"))
    os.environ["HF_HUB_OFFLINE"] = "1"
    from mmengine.registry import init_default_scope

    init_default_scope("mmpretrain")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def hopper():
    """A real, public-domain face."""
    return Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)).convert("RGB")


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic")
    write_synthetic_set(folder, {"train": 64, "val": 21, "test": 21})
    return folder


@pytest.fixture(scope="session")
def tiny(synthetic):
    """Overrides that make any config a few seconds' work on synthetic faces."""
    return [*TINY, f"data.data_root={synthetic}", "data.cropped=True"]


@pytest.fixture(scope="session")
def tiny_model():
    return copy.copy(TINY)


@pytest.fixture(scope="session")
def make_runner(tiny):
    def make(work_dir, *options, config="msdnn_fast_csv", **settings):
        loaded = load_config(config, [*tiny, *options])
        loaded.update(work_dir=str(work_dir), **settings)
        return AgeRunner.from_cfg(loaded)

    return make


@pytest.fixture(scope="session")
def trained(make_runner, tmp_path_factory):
    """The work folder of a small run of the fast recipe."""
    folder = tmp_path_factory.mktemp("trained")
    make_runner(
        folder,
        "train_cfg.max_epochs=20",
        "optim_wrapper.optimizer.lr=3e-3",
        "model.data_preprocessor.augments=[]",
    ).train()
    return folder


@pytest.fixture
def msdnn(capsys):
    """Runs the command in this process, giving its exit status, output and errors."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def noise_photos(tmp_path):
    """Writes distinct pictures under the given names."""

    def write(*names, folder=tmp_path):
        random = np.random.default_rng(0)
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            pixels = random.integers(256, size=(16, 16, 3), dtype=np.uint8)
            picture = Image.fromarray(pixels).resize((64, 64), Image.Resampling.BICUBIC)
            picture.save(folder / name, "JPEG")

    return write


@pytest.fixture
def full_disk(monkeypatch):
    """Call it to make every write fail after the given number have succeeded."""

    def fill(after=0):
        real, calls = os.fsync, iter(range(after))

        def fsync(descriptor):
            if next(calls, None) is None:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            real(descriptor)

        monkeypatch.setattr(os, "fsync", fsync)
        return lambda: monkeypatch.setattr(os, "fsync", real)

    return fill
