"""Finding a photo that is repeated under another crop, by its main face."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from msdnn_mm import faces
from msdnn_mm.datasets.cache import ImageCache
from msdnn_mm.datasets.face_matching import INNER, MATCH, SIDE, matching_faces
from msdnn_mm.datasets.pictures import are_tiny
from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.datasets.repeats import cached_pairs
from msdnn_mm.faces.detector import FaceDetector
from msdnn_mm.faces.photos import read_photo
from msdnn_mm.faces.warping import TIGHT_TEMPLATE, Square

# Raise when thumbnails are made or compared in another way.
VERSION = 1
# It puts the eyes 12.6 px apart, as in a face that is 35 px wide.
_TEMPLATE = (TIGHT_TEMPLATE - (0.1, 0.22)) / 0.8
# In the photo's pixels. Strangers begin to match when a thumbnail is enlarged from fewer.
_SMALLEST_SQUARE = 20
# Drawn faces are alike once aligned. Over half of one is even ground, and an eighth of a real one.
_DRAWN = 0.45


def find_face_repeats(records: Sequence[Record]) -> np.ndarray:
    """(N, 2) index pairs that link identified records whose main face is from one photo."""

    def search() -> np.ndarray:
        places, thumbnails = read_faces(records)
        return places[matching_faces(thumbnails)]

    return cached_pairs(records, ["faces", faces.VERSION, VERSION, MATCH], search)


def read_faces(records: Sequence[Record]) -> tuple[np.ndarray, np.ndarray]:
    """The places of the records that have a face to compare, and those faces' grey thumbnails."""
    detector = FaceDetector()

    def read(record: Record) -> tuple[np.ndarray, bytes]:
        photo = read_photo(record.file)
        face = detector.main_face(photo)
        square = Square.fitted(_TEMPLATE, face.landmarks) if face else None
        if square is None or abs(square.top) < _SMALLEST_SQUARE:
            return np.zeros((SIDE, SIDE)), b"\0"
        thumbnail = _thumbnail(photo, square)
        return thumbnail, b"\0" if _is_drawn(thumbnail) else b"\1"

    places = np.flatnonzero(~are_tiny(records))
    large = [records[place] for place in places.tolist()]
    cache = ImageCache("faces", [faces.VERSION, VERSION], (SIDE, SIDE), "uint8")
    lookup = cache.fill(large, read)
    Listing(list(records), lookup.problems).checked()
    has_face = lookup.notes[:, 0] > 0
    return places[has_face], cache.open()[lookup.rows[has_face]]


def _thumbnail(photo: Image.Image, square: Square) -> np.ndarray:
    # Cutting does not filter. So the photo is shrunk first, and cut at twice the size.
    factor = max(int(abs(square.top) / (2 * SIDE)), 1)
    small = photo.convert("L").reduce(factor)
    return np.asarray(square.moved(0, 1 / factor).cut(small, 2 * SIDE).reduce(2))


def _is_drawn(thumbnail: np.ndarray) -> bool:
    steps = np.abs(np.diff(thumbnail[INNER, INNER].astype(np.int16)))
    return bool((steps <= 1).mean() > _DRAWN)
