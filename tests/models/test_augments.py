import io

import numpy as np
import pytest
import torch
from mmpretrain.registry import MODELS
from PIL import Image

from msdnn_mm.engine.configs import load_config
from msdnn_mm.locations import CONFIGS
from msdnn_mm.models import BatchAffine, BatchCloseUp, BatchGlasses, BatchJPEG, BatchMask
from msdnn_mm.models.augments.hiding import place_on_the_face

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


@pytest.mark.parametrize("kind", [BatchMask, BatchGlasses, BatchCloseUp])
def test_a_wide_crop_is_hidden_where_its_tight_part_would_be(kind):
    # The tight crop is the square from (10, 30) to (60, 80), so its eyes are at y = 45.
    wide, augment = torch.rand(1, 3, 100, 100).repeat(20, 1, 1, 1), kind(prob=1)
    tight = wide[..., 30:80, 10:60]
    torch.manual_seed(1)
    expected = (augment(tight) - tight).abs().amax(dim=1) > 1e-3
    place_on_the_face(augment, ((0.25, 0.45), (0.45, 0.45)))
    torch.manual_seed(1)
    hidden = (augment(wide) - wide).abs().amax(dim=1)[..., 30:80, 10:60] > 1e-3
    assert expected.float().mean() > 0.05
    assert (hidden != expected).float().mean() < 0.005


def test_a_run_puts_its_masks_where_its_crops_have_their_faces(tmp_path, make_runner):
    options = ["data.margin=0.5", "model.data_preprocessor.augments=[]", "train_cfg.max_epochs=1"]
    runner = make_runner(tmp_path, *options)
    runner.model.data_preprocessor.augments.append(mask := BatchMask(prob=1))
    runner.train()
    masked = (mask(torch.full((50, 3, 100, 100), 2.0)) != 2).any(dim=1).float().mean(dim=0)
    # With that margin the eyes are at y = 48, the mouth at 66 and the chin near 75.
    assert masked[66, 50] == 1
    assert masked[44, 42] == masked[90, 50] == masked[66, 20] == 0


def test_a_stretch_moves_columns_and_not_rows():
    ramp = torch.linspace(0, 1, 32).expand(8, 3, 32, 32)
    stretch = BatchAffine(stretch=0.2)
    torch.testing.assert_close(stretch(ramp.mT), ramp.mT, atol=1e-5, rtol=0)
    assert (stretch(ramp) - ramp).abs().max() > 0.03
