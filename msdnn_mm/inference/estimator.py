"""The Python API."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from msdnn_mm.faces.detector import Detection, FaceDetector
from msdnn_mm.faces.photos import Photo, read_photo
from msdnn_mm.formats.calibration import DEFAULT_LEVEL, check_level
from msdnn_mm.inference.claims import Evidence
from msdnn_mm.inference.loading import open_model
from msdnn_mm.inference.results import Face, Person, VideoError
from msdnn_mm.inference.video.reading import Video
from msdnn_mm.inference.video.sightings import Sighting
from msdnn_mm.inference.video.tracker import Tracker
from msdnn_mm.utils.errors import InputError, shorten
from msdnn_mm.utils.forking import delaying_forks
from msdnn_mm.utils.parallel import in_groups, ordered_map
from msdnn_mm.weights.model_file import find_weights

FACES_AT_ONCE = 8
_DEVICE_NAME = re.compile(r"[a-z]{3,16}(:\d{1,3})?")


class AgeEstimator:
    """Finds the faces in photos and estimates their ages.

    It can be shared between threads, inherited through a fork, and pickled.

    Args:
        model: ``shipped``, the default; ``large``, which is more accurate but far slower, and
            downloads its backbone; or an exported model, a checkpoint or a work folder.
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
        if device and not _DEVICE_NAME.fullmatch(str(device)):
            raise InputError(f"There is no device {shorten(repr(device))}. Use 'cpu' or 'cuda'.")
        path = find_weights("shipped" if model is None else os.fspath(model))
        self._network, self.description = open_model(path, device)
        if self.description.framing is None:
            raise InputError(
                f"{path} was tested through a pipeline of its own, which prediction cannot repeat. "
                "Train with no pipeline on the validation and test sets."
            )
        self._framing, self._level = self.description.framing, level
        self.evidence = Evidence.of(self.description)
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
        """A photo's faces, largest first but doubtful ones last; or such a list for each photo.

        Args:
            photos: A path, bytes, binary file, PIL image or RGB array, or a list of them.
            boxes: Your own (x1, y1, x2, y2) boxes, in place of detection. For a list of
                photos, one list of boxes for each.
            cropped: Whether each photo is one face crop, framed like the training images.

        Raises:
            InputError: If a photo cannot be read.
        """
        if cropped and boxes is not None:
            raise InputError("Pass boxes or cropped=True, not both.")
        if not isinstance(photos, list | tuple):
            return self._of_crops([photos])[0] if cropped else self._of_photo(photos, boxes)
        if cropped:
            groups = ordered_map(self._of_crops, in_groups(photos, FACES_AT_ONCE))
            return [faces for group in groups for faces in group]
        if boxes is not None and len(boxes) != len(photos):
            raise InputError(f"{len(photos)} photos need as many lists of boxes, not {len(boxes)}.")
        pairs = zip(photos, [None] * len(photos) if boxes is None else boxes, strict=True)
        return list(ordered_map(lambda pair: self._of_photo(*pair), pairs))

    def predict_video(self, path: str | os.PathLike[str]) -> list[Person]:
        """One result for each person in a video file, in order of appearance.

        Raises:
            VideoError: If it cannot be read to its end. The error's ``people`` has those so far.
        """
        video, tracker = Video(path), self.tracker()
        for _ in tracker.follow(video):
            pass
        if video.problem:
            raise VideoError(video.problem, tracker.people())
        return tracker.people()

    def tracker(self) -> Tracker:
        """A new tracker, which takes one camera's frames one at a time."""
        return Tracker(self._sightings, self.evidence, self._level)

    @delaying_forks()
    def _sightings(self, frame: Image.Image, min_face: float) -> list[Sighting]:
        aged = self._with_crops(frame, self._detector.detect_upright(frame, min_face))
        return [Sighting.of(*pair, self._framing.template) for pair in aged]

    @delaying_forks()
    def _of_photo(self, photo: Photo, boxes: ArrayLike | None) -> list[Face]:
        image = read_photo(photo)
        if boxes is None:
            found = self._detector.detect(image)
        else:
            found = self._detector.describe(image, _checked_boxes(boxes, image))
        return [face for face, _ in self._with_crops(image, found)]

    def _with_crops(
        self, image: Image.Image, found: list[Detection]
    ) -> Iterator[tuple[Face, np.ndarray]]:
        for detections in in_groups(found, FACES_AT_ONCE):
            crops = [self._framing.crop(image, detection.landmarks) for detection in detections]
            places = [
                (tuple(each.box.tolist()), tuple(map(tuple, each.landmarks.tolist())), each.score)
                for each in detections
            ]
            yield from zip(self._faces(crops, places), crops, strict=True)

    @delaying_forks()
    def _of_crops(self, photos: Sequence[Photo]) -> list[list[Face]]:
        crops, places = [], []
        for image in map(read_photo, photos):
            crops.append(self._framing.crop(image))
            places.append(((0.0, 0.0, float(image.width), float(image.height)), None, None))
        return [[face] for face in self._faces(crops, places)]

    def _faces(self, crops: list[np.ndarray], places: Sequence[tuple]) -> list[Face]:
        """A face for each crop, whose place is its box, landmarks and score."""
        ages, spreads = self._network(np.stack(crops))
        intervals = self.evidence.intervals(ages, spreads, self._level)
        rows = zip(places, ages.tolist(), intervals, spreads.tolist(), strict=True)
        return [
            Face(
                box=box,
                landmarks=landmarks,
                score=score,
                age=age,
                interval=interval,
                model_age_range=self.evidence.age_range,
                _spread=spread,
                _evidence=self.evidence,
            )
            for (box, landmarks, score), age, interval, spread in rows
        ]


def _checked_boxes(boxes: ArrayLike, image: Image.Image) -> np.ndarray:
    given = np.array(np.nan)
    with suppress(TypeError, ValueError):  # Ragged or not numbers: refused below.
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
