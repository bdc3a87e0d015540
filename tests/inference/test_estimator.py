import base64
import io
import json
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageOps

from msdnn_mm import AgeEstimator, InputError
from msdnn_mm.evaluation.runs import find_prediction_files, read_run
from msdnn_mm.locations import SHIPPED_MODEL


@pytest.fixture(scope="module")
def estimator():
    return AgeEstimator()


@pytest.fixture(scope="module")
def clean(estimator, hopper):
    (face,) = estimator.predict(hopper)
    return face


def test_the_shipped_model_is_small_and_right_about_a_real_face(clean):
    assert SHIPPED_MODEL.stat().st_size <= 8e6
    assert clean.interval[0] < 77 < clean.interval[1]  # Her age in the photo, of 1984.
    assert clean.probability_at_least(18) > 0.99 > 0.5 > clean.probability_at_least(85)
    assert clean.probability_at_least(105) is None  # Too few validation faces are that old.


def test_every_kind_of_input_gives_the_same_face(estimator, hopper, clean, tmp_path):
    path = tmp_path / "Grüße 写真.PNG"
    hopper.save(path)
    for (face,) in estimator.predict([path, str(path), path.read_bytes(), np.asarray(hopper)]):
        assert (face.age, *face.box) == pytest.approx((clean.age, *clean.box), abs=1e-3)


def save(picture, kind, **settings):
    stream = io.BytesIO()
    picture.save(stream, kind, **settings)
    return stream.getvalue()


def turned(picture):
    exif = Image.Exif()
    exif[274] = 6
    return save(picture.rotate(90, expand=True), "PNG", exif=exif)


FORMS = {
    "EXIF rotation": (turned, 1e-3),
    "alpha": (lambda p: save(p.convert("RGBA"), "PNG"), 1e-3),
    "16-bit": (lambda p: np.asarray(p).astype(np.uint16) * 257, 1e-3),
    "CMYK": (lambda p: save(p.convert("CMYK"), "JPEG", quality=98), 1),
    "WebP": (lambda p: save(p, "WEBP", quality=98), 1.5),
    "palette": (lambda p: save(p.quantize(), "PNG"), 4),
    "grey": (lambda p: save(p.convert("L"), "PNG"), 5),
}


@pytest.mark.parametrize("form", FORMS)
def test_photos_as_people_have_them_give_the_clean_age(estimator, hopper, clean, form):
    make, years = FORMS[form]
    (face,) = estimator.predict(make(hopper))
    assert face.age == pytest.approx(clean.age, abs=years)
    assert np.array(face.landmarks) == pytest.approx(np.array(clean.landmarks), abs=5)


def test_a_face_turns_into_plain_data(clean):
    data = clean.to_dict(at_least=70)
    assert json.loads(json.dumps(data)) == data
    assert data["age"] == pytest.approx(clean.age, abs=1e-3)
    assert data["box"] == pytest.approx(clean.box, abs=0.05)
    assert data["probability_at_least"] == {"70": round(clean.probability_at_least(70), 4)}
    assert (data["model_age_range"], data["note"]) == ([1, 116], None)


MISUSES = {
    "photo": lambda estimator, photo, text: estimator.predict(text),
    "data URL": lambda estimator, photo, text: estimator.predict(f"data:image/png;base64,{text}"),
    "prose": lambda estimator, photo, text: estimator.predict("Not a photo. " * 9999),
    "bytes": lambda estimator, photo, text: estimator.predict(text.encode()),
    "boxes": lambda estimator, photo, text: estimator.predict(photo, text),
    "model": lambda estimator, photo, text: AgeEstimator(text),
    "device": lambda estimator, photo, text: AgeEstimator(device=text),
}


@pytest.mark.parametrize("misuse", MISUSES)
@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
def test_an_error_does_not_repeat_a_huge_input(estimator, hopper, misuse, encode):
    with pytest.raises(InputError) as caught:
        MISUSES[misuse](estimator, hopper, encode(save(hopper, "JPEG")).decode())
    assert len(repr(caught.value)) < 500
    assert len("".join(traceback.format_exception(caught.value))) < 3000


def test_48_megapixels(estimator, hopper, clean):
    (face,) = estimator.predict(hopper.resize((6400, 7500), Image.Resampling.BICUBIC))
    assert face.age == pytest.approx(clean.age, abs=2)
    assert np.divide(face.box, 12.5) == pytest.approx(clean.box, abs=8)


def test_no_face_is_an_empty_result(estimator):
    assert estimator.predict([Image.new("RGB", (8, 8)), Image.new("RGB", (200, 200))]) == [[], []]


def test_a_callers_own_boxes_are_used(estimator, hopper, clean):
    (face,) = estimator.predict(hopper, [(160, 130, 370, 340)])
    assert (face.box, face.age) == ((160, 130, 370, 340), pytest.approx(clean.age, abs=2))
    assert estimator.predict(hopper, []) == []
    for box in ([(0.1, 0.1, 0.5, 0.5)], [(300, 300, 100, 100)], [(900, 0, 990, 90)], [(1, 2, 3)]):
        with pytest.raises(InputError, match="x1, y1, x2, y2"):
            estimator.predict(hopper, box)


def test_threads_can_share_an_estimator(estimator, hopper):
    photos = [hopper.rotate(angle) for angle in range(-8, 8, 2)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(estimator.predict, photos)) == [estimator.predict(p) for p in photos]


def test_prediction_imports_neither_torch_nor_mm(hopper, tmp_path):
    hopper.save(tmp_path / "a.jpg")
    command = [sys.executable, "-X", "importtime", "-m", "msdnn_mm", "predict", tmp_path / "a.jpg"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"torch", "mmengine", "mmcv", "mmpretrain", "cv2", "bs4", "scipy"}


def test_predict_and_test_give_the_same_ages_on_raw_photos(tmp_path, hopper, estimator, msdnn):
    photos = [hopper, ImageOps.mirror(hopper), hopper.rotate(15).resize((300, 350))]
    for index, photo in enumerate(photos):
        photo.save(tmp_path / f"{index}.jpg")
    (tmp_path / "test.csv").write_text("path,age\n0.jpg,77\n1.jpg,77\n2.jpg,77\n")
    options = ["--work-dir", tmp_path, "--cfg-options", f"data.data_root={tmp_path}"]
    assert msdnn("test", "msdnn_finetune_csv", "shipped", *options)[0] == 0
    run = read_run(*find_prediction_files([tmp_path]))
    faces = [estimator.predict(tmp_path / path)[0] for path in run.paths]
    assert [face.age for face in faces] == pytest.approx(run.predictions, abs=0.01)
    assert np.array([face.interval for face in faces]) == pytest.approx(run.intervals, abs=0.05)


@pytest.mark.gpu
def test_a_checkpoint_gives_the_same_age_on_a_gpu(trained, hopper):
    on_cpu, on_gpu = (AgeEstimator(trained, device=d).predict(hopper)[0] for d in ("cpu", "cuda"))
    assert on_gpu.age == pytest.approx(on_cpu.age, abs=0.1)
