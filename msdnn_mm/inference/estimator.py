"""The Python API."""

import os
from collections.abc import Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from msdnn_mm.faces.detector import FaceDetector
from msdnn_mm.faces.photos import Photo, read_photo
from msdnn_mm.formats.calibration import DEFAULT_LEVEL, check_level
from msdnn_mm.inference.loading import open_model
from msdnn_mm.inference.results import Face
from msdnn_mm.locations import find_weights
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.parallel import ordered_map

_FACES_AT_ONCE = 8


class AgeEstimator:
    """Finds the faces in photos and estimates their ages. Safe to share between threads.

    Args:
        model: An exported model, a checkpoint or a work folder. By default, the shipped model.
        level: The share of true ages that the intervals are to hold.
        min_face: The smallest face to look for, in pixels; see ``FaceDetector``.
        device: ``cpu`` or ``cuda``. By default a checkpoint uses a GPU if there is one.

    Example:
        >>> for face in AgeEstimator().predict("photo.jpg"):
        ...     print(face.box, face.age, face.interval, face.probability_at_least(18))
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        level: float = DEFAULT_LEVEL,
        min_face: float | None = None,
        device: str | None = None,
    ) -> None:
        check_level(level)
        path = find_weights("shipped" if model is None else os.fspath(model))
        self._network, self.description = open_model(path, device)
        if self.description.framing is None:
            raise InputError(
                f"{path} was tested through a pipeline of its own, which prediction cannot repeat. "
                "Train with no pipeline on the validation and test sets."
            )
        self._framing, self._level = self.description.framing, level
        self._detector = FaceDetector(min_face)

    @overload
    def predict(
        self, photos: Photo, boxes: ArrayLike | None = None, *, cropped: bool = False
    ) -> list[Face]: ...

    @overload
    def predict(
        self,
        photos: list[Any] | tuple[Any, ...],
        boxes: Sequence[ArrayLike | None] | None = None,
        *,
        cropped: bool = False,
    ) -> list[list[Face]]: ...

    def predict(self, photos: Any, boxes: Any = None, *, cropped: bool = False) -> Any:
        """The faces in a photo, largest first; or one such list for each photo of a list.

        Args:
            photos: A path, bytes, PIL image or RGB array, or a list of them.
            boxes: Your own (x1, y1, x2, y2) boxes, in place of detection. For a list of
                photos, one list of boxes for each.
            cropped: Whether each photo is one face crop, framed like the training images.

        Raises:
            InputError: If a photo cannot be read.
        """
        if cropped and boxes is not None:
            raise InputError("Pass boxes or cropped=True, not both.")
        if not isinstance(photos, list | tuple):
            return self._predict_one(photos, boxes, cropped)
        if boxes is not None and len(boxes) != len(photos):
            raise InputError(f"{len(photos)} photos need as many lists of boxes, not {len(boxes)}.")
        pairs = zip(photos, [None] * len(photos) if boxes is None else boxes, strict=True)
        return list(ordered_map(lambda pair: self._predict_one(*pair, cropped), pairs))

    def _predict_one(self, photo: Photo, boxes: ArrayLike | None, cropped: bool) -> list[Face]:
        image = read_photo(photo)
        if cropped:
            whole = (0.0, 0.0, float(image.width), float(image.height))
            return [Face(whole, None, None, *self._estimate([self._framing.crop(image)])[0])]
        if boxes is None:
            found = self._detector.detect(image)
        else:
            found = self._detector.describe(image, _checked_boxes(boxes, image))
        estimates = []
        for start in range(0, len(found), _FACES_AT_ONCE):
            batch = found[start : start + _FACES_AT_ONCE]
            estimates += self._estimate([self._framing.crop(image, f.landmarks) for f in batch])
        return [
            Face(tuple(f.box.tolist()), tuple(map(tuple, f.landmarks.tolist())), f.score, *estimate)
            for f, estimate in zip(found, estimates, strict=True)
        ]

    def _estimate(self, crops: list[np.ndarray]) -> list[tuple[Any, ...]]:
        """The fields of ``Face`` from ``age`` on, for each crop."""
        ages, spreads = self._network(np.stack(crops))
        calibration = self.description.calibration
        intervals: list[Any] = [None] * len(crops)
        if calibration:
            intervals = list(map(tuple, calibration.intervals(ages, spreads, self._level).tolist()))
        rows = zip(ages.tolist(), intervals, spreads.tolist(), strict=True)
        return [(*row, calibration) for row in rows]


def _checked_boxes(boxes: ArrayLike, image: Image.Image) -> np.ndarray:
    given = np.asarray(boxes, dtype=float)
    if not given.size:
        return np.empty((0, 4))
    if given.ndim <= 2 and given.shape[-1:] == (4,) and np.isfinite(given).all():
        given = given.reshape(-1, 4)
        visible = given.clip(0, image.size * 2)
        if (visible[:, 2:] - visible[:, :2] > 1).all():
            return given
    raise InputError(
        f"Each box is (x1, y1, x2, y2) in pixels, within the {image.width}x{image.height} picture."
    )
