"""A photo's form must not set the age: each form gives about the age of the photo as taken."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from msdnn_mm import AgeEstimator


@pytest.fixture(scope="module")
def estimator():
    return AgeEstimator()


@pytest.fixture(scope="module")
def as_taken(estimator, hopper):
    (face,) = estimator.predict(hopper)
    return face


def exposed(photo, gain, lift=0, noise=0):
    pixels = np.asarray(photo) * np.array(gain) + lift
    pixels = pixels + np.random.default_rng(0).normal(0, noise, pixels.shape)
    return Image.fromarray(pixels.clip(0, 255).round().astype(np.uint8))


def close_up(photo):
    return photo.crop((195, 130, 335, 317))


LIGHTS = {
    "dark": lambda photo: exposed(photo, 0.1),
    "dark and noisy": lambda photo: exposed(photo, 0.15, noise=2),
    "washed out": lambda photo: exposed(photo, 0.3, 160),
    "green": lambda photo: exposed(photo, (0.6, 1, 0.6)),
}
FORMS = {
    **LIGHTS,
    "sideways": lambda photo: photo.rotate(90, expand=True),
    "upside down": lambda photo: photo.rotate(180),
    "tilted": lambda photo: photo.rotate(45, Image.Resampling.BICUBIC, expand=True),
    "dark and sideways": lambda photo: exposed(photo, 0.15).rotate(270, expand=True),
    "dark in a white frame": lambda photo: ImageOps.expand(exposed(photo, 0.1), 80, "white"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_photo_in_another_form_keeps_its_age(estimator, hopper, as_taken, form):
    (face,) = estimator.predict(FORMS[form](hopper))
    assert face.age == pytest.approx(as_taken.age, abs=2.5)


@pytest.mark.parametrize("colour", ["black", "white", "red"])
def test_bars_do_not_change_a_close_ups_age(estimator, hopper, colour):
    (bare,), (barred,) = estimator.predict(
        [close_up(hopper), ImageOps.expand(close_up(hopper), 60, colour)]
    )
    # The landmarks shift a little, which moves an old face's age most.
    assert barred.age == pytest.approx(bare.age, rel=0.06)


@pytest.mark.parametrize("light", LIGHTS)
def test_poor_light_keeps_the_age_in_a_given_box(estimator, hopper, as_taken, light):
    (face,) = estimator.predict(LIGHTS[light](hopper), [as_taken.box])
    assert face.age == pytest.approx(as_taken.age, abs=2.5)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_face_keeps_its_age_in_a_given_box(estimator, hopper, as_taken, turns):
    mask = Image.new("1", hopper.size)
    mask.paste(1, [round(edge) for edge in as_taken.box])
    photo, mask = (picture.rotate(90 * turns, expand=True) for picture in (hopper, mask))
    (face,) = estimator.predict(photo, [mask.getbbox()])
    assert (face.box, face.age) == (mask.getbbox(), pytest.approx(as_taken.age, abs=2.5))


@pytest.mark.parametrize("light", LIGHTS)
def test_poor_light_keeps_the_age_of_a_ready_crop(estimator, hopper, light):
    crop = hopper.crop((160, 125, 370, 335))
    (good,), (poor,) = estimator.predict([crop, LIGHTS[light](crop)], cropped=True)
    assert poor.age == pytest.approx(good.age, abs=2.5)
