"""Choosing how a set's faces are framed, and filling the crop cache."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from PIL import Image

from msdnn_mm.datasets.cache import ImageCache, Lookup
from msdnn_mm.datasets.records import Record
from msdnn_mm.faces.detector import FaceDetector
from msdnn_mm.faces.framing import Framing, Template, as_template, centre_square

_SURVEY_SIZE = 200
# A face this tall, as a share of its picture, has been cropped already.
_FILLS_FRAME = 0.62


def template_of_crops(records: Sequence[Record], known_cropped: bool) -> Template | None:
    """Where the landmarks lie in a set of ready crops. None for raw photos, or with no faces."""
    detector = FaceDetector()

    def measure(image: Image.Image) -> tuple[np.ndarray, bool]:
        if (face := detector.main_face(image)) is None:
            return np.zeros((7, 2)), False
        corner, side = centre_square(image)
        return (np.concatenate([face.landmarks, face.box.reshape(2, 2)]) - corner) / side, True

    sample = sorted(records, key=lambda record: record.file)[:: len(records) // _SURVEY_SIZE + 1]
    cache = ImageCache("landmarks", None, (7, 2), "float32")
    lookup = cache.fill(sample, measure)
    points = cache.open()[lookup.rows[lookup.flags]]
    crops = points if known_cropped else points[points[:, 6, 1] - points[:, 5, 1] > _FILLS_FRAME]
    if len(crops) <= max(len(points) / 2, len(sample) / 10):
        return None
    return as_template(np.median(crops[:, :5], axis=0))


def fill_crops(
    records: Sequence[Record], root: Path, framing: Framing, cropped: bool
) -> tuple[ImageCache, Lookup]:
    """Crop every record once. A row's flag says that no face was found, so it is the centre."""
    detector = FaceDetector()
    # Crops made for another template are moved onto this one as a whole, without detection.
    own = template_of_crops(records, known_cropped=True) if cropped else None
    if own and framing.is_like(own):
        own = None

    def crop(image: Image.Image) -> tuple[np.ndarray, bool]:
        if cropped:
            corner, side = centre_square(image)
            return framing.crop(image, corner + np.array(own) * side if own else None), False
        face = detector.main_face(image)
        return framing.crop(image, face.landmarks if face else None), face is None

    as_they_are = cropped and own is None
    settings = [str(root.resolve()), None if as_they_are else [asdict(framing), cropped, own]]
    cache = ImageCache("crops", settings, (framing.size, framing.size, 3), "uint8")
    return cache, cache.fill(records, crop)
