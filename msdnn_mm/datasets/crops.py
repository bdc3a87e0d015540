"""Cropping a set's faces once, into the cache."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from msdnn_mm import faces
from msdnn_mm.datasets.cache import KEY_BYTES, ImageCache
from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.datasets.survey import Survey
from msdnn_mm.faces.detector import FaceDetector, most_prominent
from msdnn_mm.faces.framing import Framing, centre_square
from msdnn_mm.faces.photos import read_photo
from msdnn_mm.faces.warping import UNIT_CORNERS, Square


@dataclass(frozen=True)
class Crops:
    """Each record's row in a cache, and that row's note."""

    cache: ImageCache
    rows: np.ndarray
    notes: np.ndarray

    @property
    def face_counts(self) -> np.ndarray:
        """The faces in each photo. With none, the crop is the centre."""
        return self.notes[:, 0]

    @property
    def digests(self) -> list[bytes]:
        """Each crop's key by its pixels. What is worked out from it then outlives its cache."""
        return [note.tobytes() for note in self.notes[:, 1:]]


@dataclass(frozen=True)
class SavedView:
    """A frozen backbone's features of one version of each crop: a cache, and rows (-1 for none)."""

    cache: ImageCache
    rows: np.ndarray


def fill_crops(
    records: Sequence[Record],
    name: str,
    framing: Framing,
    ready_crops: Sequence[Record] | None,
    unpadded: bool,
) -> Crops:
    """Crop the records that are not in the cache yet.

    Args:
        records: Identified records.
        name: Their set's name. Each set has a cache of its own, so that none waits for another.
        framing: How to crop.
        ready_crops: If they are ready crops, in which no face is looked for: those that show
            where their faces lie.
        unpadded: Whether to move a crop that would reach past its picture back inside it.
    """
    detector, cropped = FaceDetector(), ready_crops is not None
    # Crops made for another template are moved onto this one as a whole.
    own = Survey.of(ready_crops).template(known_cropped=True) if ready_crops else None
    if own and framing.is_like(own):
        own = None

    def crop(record: Record) -> tuple[np.ndarray, bytes]:
        image = read_photo(record.file)
        if cropped:
            corner, side = centre_square(image)
            count, landmarks = 1, corner + np.array(own) * side if own else None
        else:
            found = detector.detect(image)
            face = most_prominent(found, image.size)
            count, landmarks = len(found), face.landmarks if face else None
        if unpadded and landmarks is not None:
            landmarks = _moved_inside(landmarks, framing, image.size)
        pixels = framing.crop(image, landmarks)
        key = hashlib.sha256(pixels.tobytes()).digest()[:KEY_BYTES]
        return pixels, bytes([min(count, 255)]) + key

    # Even a crop that is not moved depends on the template, which says where to judge its light.
    alignment = [asdict(framing), cropped, own, unpadded]
    shape = (framing.size, framing.size, 3)
    cache = ImageCache("crops", [name, faces.VERSION, alignment], shape, "uint8", 1 + KEY_BYTES)
    lookup = cache.fill(records, crop)
    Listing(list(records), lookup.problems).checked()
    return Crops(cache, lookup.rows, lookup.notes)


def _moved_inside(landmarks: np.ndarray, framing: Framing, size: tuple[int, int]) -> np.ndarray:
    """Landmarks shifted, and shrunk if need be, so that their crop is all within the picture."""
    points = Square.fitted(np.array(framing.template), landmarks).place(UNIT_CORNERS)
    corners = np.column_stack([points.real, points.imag])
    centre, reach = corners.mean(axis=0), np.ptp(corners, axis=0) / 2
    scale = min(1, (np.array(size) / 2 / reach).min())
    return centre.clip(scale * reach, size - scale * reach) + scale * (landmarks - centre)
