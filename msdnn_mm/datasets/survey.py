"""Measuring how sets frame their faces, and choosing one framing for them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from msdnn_mm import faces
from msdnn_mm.datasets.cache import ImageCache
from msdnn_mm.datasets.records import Record
from msdnn_mm.faces.detector import FaceDetector, most_prominent
from msdnn_mm.faces.framing import Template, as_template, centre_square
from msdnn_mm.faces.photos import read_photo

_SAMPLE_SIZE = 200
# A face this tall, as a share of its picture, has been cropped already.
_FILLS_FRAME = 0.62


@dataclass(frozen=True)
class Survey:
    """The faces in a sample of a set, in units of each picture's central square.

    Attributes:
        landmarks: (N, 5, 2).
        boxes: Each face's corners, as (N, 2, 2).
        pictures: Each picture's corners, likewise.
        sampled: The sample's size, with the pictures in which no face was found.
    """

    landmarks: np.ndarray
    boxes: np.ndarray
    pictures: np.ndarray
    sampled: int

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Survey":
        detector = FaceDetector()

        def measure(record: Record) -> tuple[np.ndarray, bytes]:
            image = read_photo(record.file)
            if (face := most_prominent(detector.detect_upright(image), image.size)) is None:
                return np.zeros((9, 2)), b"\0"
            corner, side = centre_square(image)
            points = np.concatenate([face.landmarks, face.box.reshape(2, 2), [(0, 0), image.size]])
            return (points - corner) / side, b"\1"

        sample = sorted(records, key=lambda r: r.file)[:: len(records) // _SAMPLE_SIZE + 1]
        cache = ImageCache("survey", faces.VERSION, (9, 2), "float32")
        lookup = cache.fill(sample, measure)
        points = cache.open()[lookup.rows[lookup.notes[:, 0] > 0]]
        return cls(points[:, :5], points[:, 5:7], points[:, 7:], len(sample))

    def template(self, known_cropped: bool) -> Template | None:
        """Where the landmarks lie in a set of ready crops. None for raw photos, or no faces."""
        is_crop = (np.diff(self.boxes[..., 1])[:, 0] > _FILLS_FRAME) | known_cropped
        if is_crop.sum() <= max(len(is_crop) / 2, self.sampled / 10):
            return None
        return as_template(np.median(self.landmarks[is_crop], axis=0))

    def usual_edges(self, template: Template) -> np.ndarray:
        """The corners of the set's median picture, in units of a crop made to ``template``."""
        target = np.array(template)
        centres = self.landmarks.mean(axis=1, keepdims=True)
        sizes = np.linalg.norm(self.landmarks - centres, axis=(1, 2), keepdims=True)
        scales = np.linalg.norm(target - target.mean(axis=0)) / sizes
        return np.median((self.pictures - centres) * scales + target.mean(axis=0), axis=0)


def template_that_all_fill(widest: Template, surveys: Sequence[Survey]) -> Template:
    """The widest framing within ``widest`` for which every set has the pixels.

    A wider one would pad the tightest set's crops, and a network would know that set by them.
    """
    edges = [survey.usual_edges(widest) for survey in surveys if survey.template(True)]
    corners = np.array([[(0, 0), (1, 1)], *edges])
    first, last = corners[:, 0].max(axis=0), corners[:, 1].min(axis=0)
    return as_template((np.array(widest) - (first + last) / 2) / (last - first).min() + 0.5)
