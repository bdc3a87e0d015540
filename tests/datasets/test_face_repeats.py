import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

from msdnn_mm.datasets.face_matching import SIDE, matching_faces
from msdnn_mm.datasets.face_repeats import find_face_repeats, read_faces
from msdnn_mm.datasets.pictures import identify
from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.datasets.repeats import find_repeats, linked_groups
from msdnn_mm.datasets.synthetic import draw_face
from msdnn_mm.evaluation.audit import CONFLICT, PICTURE, Finding, audit
from msdnn_mm.faces.detector import Detection, FaceDetector

CHIP, HEAD = (170, 135, 365, 330), (95, 50, 435, 390)
RECROPS = {
    "tight": lambda photo: photo.crop(CHIP),
    "small": lambda photo: photo.crop(HEAD).resize((64, 64), Image.Resampling.LANCZOS),
    "mirrored": lambda photo: ImageOps.mirror(photo.crop(CHIP)),
    "turned": lambda photo: photo.rotate(9, Image.Resampling.BICUBIC).crop(HEAD),
    "grey": lambda photo: photo.crop(CHIP).convert("L"),
    "brightened": lambda photo: photo.crop(CHIP).point(lambda level: 255 * (level / 255) ** 0.6),
}


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Saves pictures under the given names, as identified records with a cache of their own."""
    monkeypatch.setenv("MSDNN_CACHE", str(tmp_path / "cache"))

    def save(age=30, **pictures):
        records = []
        for name, picture in pictures.items():
            picture.save(file := tmp_path / f"{name}.jpg", quality=80)
            records.append(Record(name, age, {}, name, str(file)))
        return identify(Listing(records)).checked()

    return save


def with_another_expression(photo):
    """The same face, light and backdrop, with the features a few pixels from where they were."""
    rows, columns = np.indices((photo.height, photo.width))
    rows, columns = rows + 3 * np.sin(columns / 16), columns + 3 * np.sin(rows / 16)
    rows, columns = rows.clip(0, photo.height - 1), columns.clip(0, photo.width - 1)
    return Image.fromarray(np.asarray(photo)[rows.astype(int), columns.astype(int)])


def texture(seed):
    pixels = np.random.default_rng(seed).integers(256, size=(SIDE, SIDE), dtype=np.uint8)
    return Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(1.2))


@pytest.mark.parametrize("recrop", RECROPS)
def test_a_photo_is_found_under_another_crop(recrop, hopper, saved):
    records = saved(blank=Image.new("RGB", (64, 64)), whole=hopper, again=RECROPS[recrop](hopper))
    assert not len(find_repeats(records))
    assert find_face_repeats(records).tolist() == [[1, 2]]


def test_the_same_face_with_another_expression_is_no_repeat(hopper, saved):
    records = saved(one=hopper, other=with_another_expression(hopper).crop(HEAD))
    assert len(read_faces(records)[0]) == 2
    assert not len(find_face_repeats(records))


def test_drawn_faces_are_no_repeats_although_they_align_alike(saved, monkeypatch):
    # The detector finds only about one drawing in ten.
    face = Detection(np.zeros(4), 1, np.array([(36, 48), (60, 48), (48, 59), (40, 74), (56, 74)]))
    monkeypatch.setattr(FaceDetector, "main_face", lambda *_: face)
    random = np.random.default_rng(0)
    records = saved(**{f"drawn{index}": draw_face(40, random) for index in range(20)})
    assert not len(find_face_repeats(records))


def test_a_face_too_small_to_tell_from_a_stranger_is_not_compared(hopper, saved, monkeypatch):
    face = Detection(np.zeros(4), 1, FaceDetector().main_face(hopper).landmarks / 12)
    monkeypatch.setattr(FaceDetector, "main_face", lambda *_: face)
    assert not len(read_faces(saved(small=hopper.reduce(12)))[0])


def test_no_face_is_sought_in_a_tiny_picture_or_twice_in_any(hopper, saved, monkeypatch):
    records = saved(whole=hopper, tiny=hopper.crop(CHIP).resize((32, 32)))
    read_faces(records[:1])
    monkeypatch.setattr(FaceDetector, "main_face", lambda *_: pytest.fail("It searched."))
    assert read_faces(records)[0].tolist() == [0]


def test_a_misplaced_crop_is_linked_to_many_copies_far_down_the_list():
    moved = texture(0).rotate(3, Image.Resampling.BICUBIC, translate=(0.6, -0.5))
    others = [texture(seed) for seed in range(1, 301)]
    thumbnails = np.stack([texture(0)] * 10 + others + [ImageOps.mirror(moved)] * 10)
    groups = linked_groups(len(thumbnails), matching_faces(thumbnails).tolist())
    assert groups.tolist() == [0] * 10 + list(range(1, 301)) + [0] * 10


def test_the_audit_says_which_repeats_are_another_crop(hopper, saved):
    train = saved(whole=hopper, chip=hopper.crop(CHIP))
    test = saved(copy=hopper.resize((256, 300))) + saved(age=40, head=hopper.crop(HEAD))
    absent = [Record("absent", 30, {}, "absent")]
    result = audit({"names": absent, "train": train, "test": test})
    detail = "one picture: age 30 and age 40 (another crop)"
    assert result.findings == [
        Finding(PICTURE, "train", "whole", "test", "copy", ""),
        Finding(PICTURE, "train", "chip", "test", "head", "another crop"),
        Finding(CONFLICT, "train", "whole", "test", "head", detail),
    ]
