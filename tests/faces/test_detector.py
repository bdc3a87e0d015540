import tracemalloc

import numpy as np
import pytest
import torch
from facenet_pytorch import MTCNN
from PIL import Image, ImageFilter

from msdnn_mm.faces import pyramid, view
from msdnn_mm.faces.cascade import NETWORKS
from msdnn_mm.faces.detector import Detection, FaceDetector, most_prominent
from msdnn_mm.faces.runtime import Network


@pytest.fixture(scope="module")
def detector():
    return FaceDetector()


@pytest.mark.parametrize(("name", "side"), [("pnet", 31), ("rnet", 24), ("onet", 48)])
def test_networks_compute_what_facenet_pytorch_does(name, side):
    images = np.random.default_rng(0).integers(256, size=(3, side, side, 4), dtype=np.uint8)
    with torch.no_grad():
        inputs = (torch.tensor(images[..., :3]).permute(0, 3, 1, 2) - 127.5) / 128
        *geometry, classes = getattr(MTCNN(), name)(inputs)
    ours = Network(NETWORKS / f"{name}.onnx")(images[..., :3].copy() if name == "onet" else images)
    if name == "pnet":
        assert ours[1] == pytest.approx(geometry[0].numpy(), abs=1e-4)
        assert ours[0].max((1, 2)) == pytest.approx(classes[:, 1].amax((1, 2)).numpy(), abs=1e-4)
    else:
        assert ours[0] == pytest.approx(torch.cat([classes[:, 1:], *geometry], 1).numpy(), abs=1e-4)


def six_faces(hopper, seed=0):
    random, sheet = np.random.default_rng(seed), Image.new("RGB", (600, 400), "grey")
    for index in range(6):
        face = hopper.crop((110, 50, 410, 380)).rotate(random.uniform(-15, 15))
        face.thumbnail((random.integers(70, 190),) * 2)
        sheet.paste(face, (index % 3 * 200, index // 3 * 200))
    return sheet


@pytest.mark.parametrize("seed", range(4))
def test_it_finds_the_faces_and_landmarks_that_facenet_pytorch_does(detector, hopper, seed):
    sheet = six_faces(hopper, seed)
    ours = np.array([face.landmarks for face in detector.detect(sheet)])
    theirs = MTCNN().detect(sheet, landmarks=True)[2].astype(float)
    assert len(ours) == len(theirs) == 6
    for points in theirs:
        nearest = np.linalg.norm(ours - points, axis=2).mean(axis=1).min()
        assert nearest < 0.2 * np.linalg.norm(points[0] - points[1])


@pytest.mark.parametrize("box", [(180, 130, 345, 320), (195, 0, 512, 600), (0, 140, 512, 600)])
def test_a_face_may_fill_the_frame_or_touch_its_edge(detector, hopper, box):
    (whole,), (cut,) = detector.detect(hopper), detector.detect(hopper.crop(box))
    eye_distance = np.linalg.norm(whole.landmarks[0] - whole.landmarks[1])
    assert cut.landmarks + box[:2] == pytest.approx(whole.landmarks, abs=eye_distance / 8)


@pytest.mark.parametrize("size", [(1, 1), (19, 500), (20, 20), (3000, 21), (300, 300)])
def test_blank_and_tiny_pictures_have_no_face(detector, size):
    assert detector.detect(Image.new("RGB", size, "white")) == []


def test_the_main_face_is_large_and_central(detector, hopper):
    sheet = Image.new("RGB", (1500, 600))
    sheet.paste(hopper.resize((560, 656)), (-100, 0))
    sheet.paste(hopper, (490, 60))
    assert len(detector.detect(sheet)) == 2
    assert 600 < detector.main_face(sheet).box[0] < 750


def test_a_doubtful_box_is_less_prominent_than_a_smaller_clear_face():
    doubtful, clear = (
        Detection(np.array([50 - reach, 50 - reach, 50 + reach, 50 + reach]), score, np.zeros(0))
        for reach, score in ((30, 0.92), (20, 0.999))
    )
    assert most_prominent([doubtful, clear], (100, 100)) is clear
    assert most_prominent([], (100, 100)) is None


def landmarks_before_turning(face, degrees, turned, original):
    points = (
        (face.landmarks - np.divide(turned.size, 2)) @ [1, 1j] * np.exp(1j * np.radians(degrees))
    )
    return np.stack([points.real, points.imag], axis=1) + np.divide(original.size, 2)


@pytest.mark.parametrize("degrees", [90, 180, 270, 40, -140])
def test_a_turned_face_has_its_positions_in_the_picture_as_given(detector, hopper, degrees):
    turned = hopper.rotate(degrees, Image.Resampling.BICUBIC, expand=True)
    (upright,), (face,) = detector.detect(hopper), detector.detect(turned)
    landmarks = landmarks_before_turning(face, degrees, turned, hopper)
    assert landmarks == pytest.approx(upright.landmarks, abs=8)
    assert (face.box[:2] < face.landmarks).all() and (face.landmarks < face.box[2:]).all()


@pytest.mark.parametrize(("degrees", "brightness"), [(90, 1), (180, 1), (0, 0.1), (270, 0.15)])
def test_every_face_of_a_turned_or_dark_group_is_found(detector, hopper, degrees, brightness):
    sheet = six_faces(hopper).rotate(degrees, expand=True).point(lambda level: level * brightness)
    assert len(detector.detect(sheet)) == 6


def test_a_small_dark_face_is_found_beside_a_lamp(detector, hopper):
    room = Image.new("RGB", (640, 480), (6, 5, 5))
    room.paste(hopper.reduce(3).point(lambda level: level * 0.08), (400, 200))
    room.paste("white", (30, 30, 200, 200))
    (face,), (whole,) = detector.detect(room), detector.detect(hopper)
    assert face.landmarks == pytest.approx(whole.landmarks / 3 + (400, 200), abs=3)


def test_a_face_larger_than_the_frame_is_found(detector, hopper):
    box = (205, 165, 325, 300)
    (whole,), (cut,) = detector.detect(hopper), detector.detect(hopper.crop(box))
    assert cut.landmarks + box[:2] == pytest.approx(whole.landmarks, abs=10)


def test_tiles_find_the_faces_that_a_whole_scan_does(hopper, monkeypatch):
    detector, sheet = FaceDetector(min_face=12), six_faces(hopper)
    monkeypatch.setattr(view, "TILE", 1000)
    whole = np.array([face.landmarks for face in detector.detect(sheet)])
    monkeypatch.setattr(view, "TILE", 50)
    monkeypatch.setattr(pyramid, "_MOST_COPIED", 10_000)
    assert len(whole) == 6
    assert np.array([f.landmarks for f in detector.detect(sheet)]) == pytest.approx(whole, abs=0.05)


def test_a_large_photo_is_never_scanned_or_copied_whole(hopper, monkeypatch):
    photo, sizes, run = Image.new("RGB", (2400, 1800), "grey"), [], Network.__call__
    photo.paste(hopper.reduce(8), (1000, 1000))

    def recorded(network, images):
        sizes.append(images[..., 0].size)
        return run(network, images)

    monkeypatch.setattr(Network, "__call__", recorded)
    tracemalloc.start()
    (face,) = FaceDetector(min_face=12).detect(photo)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (face.box[:2] + face.box[2:]) / 2 == pytest.approx((1033, 1027), abs=5)
    assert max(sizes) < 300_000
    assert peak < 25e6


def blots(seed):
    """Smooth skin-coloured blots, which hold chance likenesses of faces."""
    noise = np.random.default_rng(seed).uniform(0, 1.3, (40, 40, 1)) * [230, 170, 140]
    picture = Image.fromarray(noise.clip(0, 255).astype(np.uint8)).resize((320, 320))
    return picture.filter(ImageFilter.GaussianBlur(2))


# Chosen because in each, one look of the last network gives some blot a score over 0.9.
@pytest.mark.parametrize("seed", [16, 26, 35, 51, 83, 97, 104])
def test_a_chance_likeness_is_no_face(detector, seed):
    assert detector.detect(blots(seed)) == []


def test_a_false_box_does_not_come_before_a_smaller_real_face(detector, hopper):
    sheet = blots(99)
    sheet.paste(hopper.reduce(4), (190, 0))
    real, false = detector.detect(sheet)
    assert real.box[0] > 190 > false.box[2]
    assert np.ptp(false.box[1::2]) > np.ptp(real.box[1::2])
