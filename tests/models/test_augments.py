import io

import numpy as np
import pytest
import torch
from mmpretrain.registry import MODELS
from PIL import Image

from msdnn_mm.engine.configs import load_config
from msdnn_mm.locations import CONFIGS
from msdnn_mm.models import BatchAffine, BatchCloseUp, BatchGlasses, BatchJPEG, BatchMask

EVERYDAY = load_config(str(CONFIGS / "_base_/models/everyday.py")).augments


def as_batch(picture, count=1):
    return torch.tensor(np.array(picture)).permute(2, 0, 1).repeat(count, 1, 1, 1) / 255


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("settings", EVERYDAY, ids=lambda settings: settings["type"])
def test_each_image_gets_its_own_change_and_stays_a_picture(hopper, settings):
    images = as_batch(hopper.resize((42, 42)), 400)
    changed = MODELS.build(settings)(images)
    assert changed.shape == images.shape
    assert -1e-5 <= changed.min() <= changed.max() <= 1 + 1e-5
    share = (changed != images).flatten(1).any(dim=1).float().mean()
    assert share == pytest.approx(settings.get("prob", 1), abs=0.07)
    assert MODELS.build(settings).to("meta")(images.to("meta")).shape == images.shape


@pytest.mark.parametrize("quality", [15, 50, 85])
def test_jpeg_loses_what_pillows_does(hopper, quality):
    face = hopper.resize((104, 120))
    face.save(stream := io.BytesIO(), "JPEG", quality=quality)
    saved, original = as_batch(Image.open(stream)), as_batch(face)
    ours = BatchJPEG(prob=1, quality=(quality, quality))(original)
    assert torch.dist(ours, saved) < 0.35 * torch.dist(original, saved)


@pytest.mark.parametrize(
    ("augment", "hidden", "kept"),
    [
        (BatchMask(prob=1), (75, 50), (30, 30)),
        (BatchGlasses(prob=1), (30, 30), (75, 50)),
        (BatchCloseUp(prob=1), (50, 1), (30, 30)),
    ],
)
def test_only_its_own_part_of_the_face_is_hidden(augment, hidden, kept):
    images = torch.rand(1, 3, 100, 100).repeat(200, 1, 1, 1)
    changed = ((augment(images) - images).abs() > 1e-6).any(dim=1).float().mean(dim=0)
    assert changed[hidden] > 0.4
    assert changed[kept] == 0


def test_a_stretch_moves_columns_and_not_rows():
    ramp = torch.linspace(0, 1, 32).expand(8, 3, 32, 32)
    stretch = BatchAffine(stretch=0.2)
    torch.testing.assert_close(stretch(ramp.mT), ramp.mT, atol=1e-5, rtol=0)
    assert (stretch(ramp) - ramp).abs().max() > 0.03
