import numpy as np
import pytest
import torch
from facenet_pytorch import MTCNN
from PIL import Image

from msdnn_mm.faces.detector import NETWORKS, FaceDetector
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
    ours = Network(NETWORKS / f"{name}.onnx")(images if name == "rnet" else images[..., :3].copy())
    if name == "pnet":
        assert ours[1] == pytest.approx(geometry[0].numpy(), abs=1e-4)
        assert ours[0].max((1, 2)) == pytest.approx(classes[:, 1].amax((1, 2)).numpy(), abs=1e-4)
    else:
        assert ours[0] == pytest.approx(torch.cat([classes[:, 1:], *geometry], 1).numpy(), abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_it_finds_the_faces_and_landmarks_that_facenet_pytorch_does(detector, hopper, seed):
    random, sheet = np.random.default_rng(seed), Image.new("RGB", (600, 400), "grey")
    for index in range(6):
        face = hopper.crop((110, 50, 410, 380)).rotate(random.uniform(-15, 15))
        face.thumbnail((random.integers(70, 190),) * 2)
        sheet.paste(face, (index % 3 * 200, index // 3 * 200))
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
