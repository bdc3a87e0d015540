"""MTCNN on ONNX Runtime. ``tools/convert_mtcnn.py`` makes the networks from facenet-pytorch's."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from msdnn_mm.faces.pyramid import WINDOW, Pyramid
from msdnn_mm.faces.runtime import Network
from msdnn_mm.utils.errors import InputError

NETWORKS = Path(__file__).with_name("networks")
SMALLEST_PHOTO = 20

_PROPOSE_THRESHOLD, _REFINE_THRESHOLD, _FINAL_THRESHOLD = 0.6, 0.5, 0.7
_REFINE_SIDE, _FINAL_SIDE = 24, 48
_BATCH = 256


@dataclass(frozen=True)
class Detection:
    """One face: a box (x1, y1, x2, y2), a score, and eyes, nose and mouth corners as (5, 2)."""

    box: np.ndarray
    score: float
    landmarks: np.ndarray


class FaceDetector:
    """Finds faces and their five landmarks. Safe to share between threads.

    Args:
        min_face: The smallest face to look for, in pixels. By default 30, or a fiftieth of
            the photo's side if that is more, which keeps large photos quick.
    """

    def __init__(self, min_face: float | None = None) -> None:
        if min_face is not None and not min_face >= WINDOW:
            raise InputError(f"The smallest face must be {WINDOW} pixels or more, not {min_face}.")
        self._min_face = min_face
        self._propose, self._refine, self._finish = (
            Network(NETWORKS / f"{name}.onnx") for name in ("pnet", "rnet", "onet")
        )

    def detect(self, image: Image.Image) -> list[Detection]:
        """The faces in an RGB picture, largest first."""
        if min(image.size) < SMALLEST_PHOTO:
            return []
        pyramid = self._pyramid(image)
        boxes = self._proposals(image, pyramid)
        scores, boxes, _ = _look(self._refine, pyramid, boxes, _REFINE_SIDE)
        boxes = boxes[_best(boxes, scores, _REFINE_THRESHOLD, overlap=0.6)]
        if len(boxes):
            scores, boxes, _ = _look(self._finish, pyramid, boxes, _FINAL_SIDE)
            boxes = boxes[_best(boxes, scores, 0.5, overlap=0.7, nested=True)]
        if not len(boxes):
            return []
        # A second look from the corrected box steadies the landmarks, and so the age.
        scores, boxes, landmarks = _look(self._finish, pyramid, boxes, _FINAL_SIDE)
        kept = _best(boxes, scores, _FINAL_THRESHOLD, overlap=0.7, nested=True)
        kept.sort(key=lambda index: boxes[index, 1] - boxes[index, 3])
        boxes = boxes.clip(0, image.size * 2)
        return [Detection(boxes[i], float(scores[i]), landmarks[i]) for i in kept]

    def describe(self, image: Image.Image, boxes: np.ndarray) -> list[Detection]:
        """Landmarks and scores for boxes that something else found, in the order given."""
        if not len(boxes):
            return []
        pyramid = self._pyramid(image)
        _, corrected, _ = _look(self._finish, pyramid, boxes, _FINAL_SIDE)
        scores, _, landmarks = _look(self._finish, pyramid, corrected, _FINAL_SIDE)
        return list(map(Detection, boxes, scores.tolist(), landmarks))

    def main_face(self, image: Image.Image) -> Detection | None:
        """The large, central face, which is the one that a dataset's label is about."""

        def prominence(face: Detection) -> float:
            offset = (face.box[:2] + face.box[2:]) / 2 / image.size - 0.5
            return float(np.prod(face.box[2:] - face.box[:2]) * np.exp(-4 * offset @ offset))

        return max(self.detect(image), key=prominence, default=None)

    def _pyramid(self, image: Image.Image) -> Pyramid:
        default = min(max(30, (image.width * image.height) ** 0.5 / 50), min(image.size) / 1.5)
        return Pyramid(image, self._min_face or max(default, WINDOW))

    def _proposals(self, image: Image.Image, pyramid: Pyramid) -> np.ndarray:
        # No window fits round a face that fills the frame, so the frame is a proposal too.
        centre, reach = np.array(image.size * 2) / 2, np.array([-1, -1, 1, 1]) * min(image.size)
        found = [centre + np.outer([0.4, 0.5, 0.6], reach)]
        for level in pyramid.scan_levels:
            peaks, offsets = self._propose(np.asarray(level)[None])
            rows, columns = np.nonzero(peaks[0] >= _PROPOSE_THRESHOLD)
            corners = 2 * np.array([columns, rows, columns + WINDOW / 2, rows + WINDOW / 2]).T
            scale = np.divide(image.size * 2, level.size * 2)
            found.append((corners + WINDOW * offsets[0, :, rows, columns]) * scale)
        return np.concatenate(found)


def _look(
    network: Network, pyramid: Pyramid, boxes: np.ndarray, side: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A network's score, corrected box and landmarks (if it gives any) for each box."""
    # The networks take a stretched face at the photo's edge better than a black bar beside it.
    boxes = _squared(boxes).clip(0, pyramid.size * 2)
    cut = pyramid.rough_patches if side == _REFINE_SIDE else pyramid.patches
    batches = (boxes[start : start + _BATCH] for start in range(0, len(boxes), _BATCH))
    output = np.concatenate([network(cut(batch, side))[0] for batch in batches])
    sides = boxes[:, 2:] - boxes[:, :2]
    points = output[:, 5:].reshape(len(boxes), 2, -1).transpose(0, 2, 1)
    landmarks = boxes[:, None, :2] + points * sides[:, None]
    return output[:, 0], boxes + output[:, 1:5] * np.tile(sides, 2), landmarks


def _squared(boxes: np.ndarray) -> np.ndarray:
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    reach = np.maximum((boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True), 1) / 2
    return np.concatenate([centres - reach, centres + reach], axis=1)


def _best(
    boxes: np.ndarray, scores: np.ndarray, threshold: float, overlap: float, nested: bool = False
) -> list[int]:
    """Non-maximum suppression. With ``nested``, overlap is a share of the smaller box."""
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > threshold)]
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    kept = []
    while len(order):
        top, order = order[0], order[1:]
        kept.append(int(top))
        box, others = boxes[top], boxes[order]
        sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
        shared = np.maximum(sides, 0).prod(axis=1)
        whole = (
            np.minimum(areas[top], areas[order]) if nested else areas[top] + areas[order] - shared
        )
        order = order[shared <= overlap * whole]
    return kept
