import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from msdnn_mm.faces.framing import Framing, standard_template


@pytest.mark.parametrize("seed", range(8))
def test_landmarks_land_on_the_template_at_any_turn_and_scale(seed):
    random, framing = np.random.default_rng(seed), Framing(96, standard_template())
    turn = random.uniform(60, 600) * np.exp(1j * random.uniform(-1, 1))
    points = (np.array(framing.template) @ [1, 1j] - (0.5 + 0.5j)) * turn + (400 + 300j)
    x, y = np.meshgrid(np.arange(800) + 0.5, np.arange(600) + 0.5)
    spot = np.exp(-((abs(x + 1j * y - points[2]) / (0.03 * abs(turn))) ** 2))
    photo = Image.fromarray((128 + 127 * spot).astype(np.uint8)).convert("RGB")
    crop = framing.crop(photo, np.stack([points.real, points.imag], 1))[..., 0].astype(float)
    crop = (crop - crop[40:70, 30:66].min()).clip(0)
    centre = [crop.sum(axis) @ (np.arange(96) + 0.5) / crop.sum() for axis in (0, 1)]
    assert centre == pytest.approx(96 * np.array(framing.template[2]), abs=0.15)


def test_a_ready_crop_is_left_as_it_is(hopper):
    framing, crop = Framing(64, standard_template()), hopper.resize((64, 64))
    assert np.array_equal(framing.crop(crop, 64 * np.array(framing.template) + 2), crop)
    assert not np.array_equal(framing.crop(crop, 32 * np.array(framing.template)), crop)


def test_the_margin_widens_the_crop():
    tight, wide = (np.ptp(np.array(standard_template(m))[:2, 0]) for m in (0, 0.5))
    assert wide == pytest.approx(tight / 2, abs=1e-3)


FRAMING = Framing(96, standard_template(0))
LANDMARKS = np.array([[222.0, 192], [306, 188], [267, 236], [228, 273], [303, 270]])


def difference(first, second):
    return np.abs(first.astype(float) - second).mean()


def exposed(picture, gain, lift=0):
    pixels = np.asarray(picture) * np.array(gain) + lift
    return Image.fromarray(pixels.clip(0, 255).round().astype(np.uint8))


@pytest.fixture(scope="module")
def ready(hopper):
    return hopper.crop((150, 110, 380, 340)).resize((96, 96))


def test_a_well_lit_crop_keeps_its_pixels_whatever_the_skin(ready):
    # Dark skin lowers the midtones, and keeps its highlights.
    dark_skin = exposed(ready, 0.8 * np.asarray(ready.convert("L"))[..., None] / 255)
    assert np.median(np.asarray(dark_skin.convert("L"))[30:70, 30:70]) < 90
    for crop in (ready, dark_skin, ready.convert("L").convert("RGB")):
        assert np.array_equal(FRAMING.crop(crop), crop)


@pytest.mark.parametrize(("gain", "lift"), [(0.12, 0), (0.35, 150)])
def test_a_dark_or_washed_out_crop_is_restored(ready, gain, lift):
    spoiled = np.asarray(exposed(ready, gain, lift))
    assert (
        difference(FRAMING.crop(Image.fromarray(spoiled)), ready) < difference(spoiled, ready) / 2
    )


@pytest.mark.parametrize("gains", [(0.7, 1, 0.7), (1, 0.6, 1)])
def test_a_colour_cast_is_removed(ready, gains):
    restored = FRAMING.crop(exposed(ready, gains)).mean(axis=(0, 1)) / np.mean(ready, axis=(0, 1))
    assert restored.min() / restored.max() > 0.85


@pytest.mark.parametrize(("gain", "lift"), [(0.1, 0), (0.3, 170), ((0.6, 1, 0.6), 0)])
def test_corrections_of_light_fade_in(ready, gain, lift):
    crops = [
        FRAMING.crop(exposed(ready, 1 + (np.array(gain) - 1) * share, lift * share))
        for share in np.linspace(0, 1, 80)
    ]
    assert max(map(difference, crops, crops[1:])) < 6


def test_brightening_does_not_bring_out_the_noise(ready):
    noise = np.random.default_rng(0).normal(0, 3, (96, 96, 3))
    clean, noisy = (FRAMING.crop(exposed(ready, 0.15, lift)) for lift in (0, noise))
    assert difference(clean, noisy) < np.abs(noise).mean() / 0.15 * 0.6


def test_what_the_photo_lacks_is_filled_with_a_skin_tone(hopper):
    whole = FRAMING.crop(hopper, LANDMARKS)
    cut = FRAMING.crop(hopper.crop((205, 0, 512, 600)), LANDMARKS - (205, 0))
    assert difference(cut[:, 30:], whole[:, 30:]) < 0.5
    skin = np.median(whole[30:80, 30:66], axis=(0, 1))
    assert cut[:, :5].mean(axis=(0, 1)) == pytest.approx(0.8 * skin, abs=15)


@pytest.mark.parametrize("colour", ["black", "white", "red", "#808080"])
def test_bars_count_as_missing_whatever_their_colour_and_whatever_lies_beyond(hopper, colour):
    close_up, landmarks = hopper.crop((200, 150, 330, 310)), LANDMARKS - (200, 150)
    screen = ImageOps.expand(ImageOps.expand(close_up, 12, colour), 40, "blue")
    ImageDraw.Draw(screen).text((2, 70), "Cap\ntion", "yellow", font_size=12)
    assert difference(FRAMING.crop(screen, landmarks + 52), FRAMING.crop(close_up, landmarks)) < 6


def test_a_border_round_a_ready_crop_is_cut_off(hopper):
    crop, framing = hopper.crop((150, 110, 380, 340)), Framing(128, FRAMING.template)
    bordered = framing.crop(ImageOps.expand(crop, 30, "white"))
    assert difference(bordered, framing.crop(crop.crop((4, 4, 226, 226)))) < 8


def test_a_cut_out_gives_one_crop_on_white_and_on_black(hopper):
    mask, lifted = Image.new("L", hopper.size), exposed(hopper, 0.75, 50)
    ImageDraw.Draw(mask).ellipse((180, 100, 350, 330), 255)
    on_white, on_black = (
        FRAMING.crop(Image.composite(lifted, Image.new("RGB", mask.size, colour), mask), LANDMARKS)
        for colour in ("white", "black")
    )
    assert difference(on_white, on_black) < 2


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (40, 40)])
@pytest.mark.parametrize("shift", [0, -230, -2000])
def test_any_picture_and_landmarks_give_a_crop(hopper, size, shift):
    for picture in (hopper.resize(size), Image.new("RGB", size)):
        assert FRAMING.crop(picture, LANDMARKS + shift).shape == (96, 96, 3)
        assert FRAMING.crop(picture).shape == (96, 96, 3)
