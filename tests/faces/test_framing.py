import numpy as np
import pytest
from PIL import Image

from msdnn_mm.faces.framing import Framing, standard_template


@pytest.mark.parametrize("seed", range(8))
def test_landmarks_land_on_the_template_at_any_turn_and_scale(seed):
    random, framing = np.random.default_rng(seed), Framing(96, standard_template())
    turn = random.uniform(60, 600) * np.exp(1j * random.uniform(-1, 1))
    points = (np.array(framing.template) @ [1, 1j] - (0.5 + 0.5j)) * turn + (400 + 300j)
    x, y = np.meshgrid(np.arange(800) + 0.5, np.arange(600) + 0.5)
    spot = np.exp(-((abs(x + 1j * y - points[2]) / (0.03 * abs(turn))) ** 2))
    photo = Image.fromarray((255 * spot).astype(np.uint8)).convert("RGB")
    crop = framing.crop(photo, np.stack([points.real, points.imag], 1))[..., 0].astype(float)
    centre = [crop.sum(axis) @ (np.arange(96) + 0.5) / crop.sum() for axis in (0, 1)]
    assert centre == pytest.approx(96 * np.array(framing.template[2]), abs=0.15)


def test_a_ready_crop_is_left_as_it_is(hopper):
    framing, crop = Framing(64, standard_template()), hopper.resize((64, 64))
    assert np.array_equal(framing.crop(crop, 64 * np.array(framing.template) + 2), crop)
    assert not np.array_equal(framing.crop(crop, 32 * np.array(framing.template)), crop)


def test_the_margin_widens_the_crop():
    tight, wide = (np.ptp(np.array(standard_template(m))[:2, 0]) for m in (0, 0.5))
    assert wide == pytest.approx(tight / 2, abs=1e-3)
