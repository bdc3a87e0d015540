"""Finding faces, whichever way up a photo is and however it is lit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np
from PIL import Image

from msdnn_mm.faces.bars import inside_bars
from msdnn_mm.faces.boxes import best_of_overlapping
from msdnn_mm.faces.cascade import Candidate, Cascade
from msdnn_mm.faces.contrast import is_faint
from msdnn_mm.faces.pyramid import WINDOW, Pyramid
from msdnn_mm.faces.view import View
from msdnn_mm.utils.errors import InputError

SMALLEST_PHOTO = 20

# Evidence is in log-odds. Below this, a candidate is no face.
_ENOUGH = 2.4
# Below this, a face may be a false box, and is listed after the others.
_DOUBTFUL = 3.5
# Faces with this much settle which way up the photo is, and no other view is searched.
_CONVINCING = 5.0
# Each further view is another chance of a false box, so its faces need this much more.
_UNUSUAL_VIEW = 1.5
# In degrees.
_LYING_OVER = 35
# The sides, in pixels, of the copies in which the light is judged and bars are sought.
_THUMBNAIL_SIDE, _BARS_SIDE = 32, 192


@dataclass(frozen=True)
class Detection:
    """One face: a box (x1, y1, x2, y2), a score, and eyes, nose and mouth corners as (5, 2)."""

    box: np.ndarray
    score: float
    landmarks: np.ndarray


def most_prominent(faces: Sequence[Detection], size: tuple[int, int]) -> Detection | None:
    """The large, central and clear face in a picture of ``size``: the one a label is about."""

    def prominence(face: Detection) -> float:
        offset = (face.box[:2] + face.box[2:]) / 2 / size - 0.5
        area = np.prod(face.box[2:] - face.box[:2])
        # Scores crowd near 1. This power leaves 0.99 four fifths of its weight, and 0.92 a fifth.
        return float(area * np.exp(-4 * offset @ offset) * face.score**20)

    return max(faces, key=prominence, default=None)


class FaceDetector:
    """Finds faces and their five landmarks. Safe to share between threads.

    Positions are those of the picture as given, so an upside-down face has its eyes lowest.

    Args:
        min_face: The smallest face to look for, in pixels. By default 30, or a fiftieth of
            the photo's side if that is more, which keeps large photos quick.
    """

    def __init__(self, min_face: float | None = None) -> None:
        if min_face is not None and not min_face >= WINDOW:
            raise InputError(f"The smallest face must be {WINDOW} pixels or more, not {min_face}.")
        self._min_face = min_face
        self._cascade = Cascade()

    def detect(self, image: Image.Image) -> list[Detection]:
        """The faces in an RGB picture, largest first, but doubtful ones last."""
        if min(image.size) < SMALLEST_PHOTO:
            return []
        view = self._first_view(image)
        faces = self._search(view) or self._last_resort(image, view)
        faces.sort(key=lambda face: (face.evidence < _DOUBTFUL, -face.height))
        return [_detection(face, face.box.clip(0, image.size * 2)) for face in faces]

    def describe(self, image: Image.Image, boxes: np.ndarray) -> list[Detection]:
        """Landmarks and scores for boxes that something else found, in the order given."""
        if not len(boxes):
            return []
        view = self._first_view(image)
        return [_detection(self._examine(view, box), box) for box in boxes]

    def main_face(self, image: Image.Image) -> Detection | None:
        """The most prominent face."""
        return most_prominent(self.detect(image), image.size)

    def detect_upright(self, image: Image.Image, min_face: float = 0) -> list[Detection]:
        """The faces that are upright and not in shadow. Finding none takes a sixth as long.

        A ``min_face`` above the detector's own saves more time.
        """
        if min(image.size) < SMALLEST_PHOTO:
            return []
        view = self._first_view(image, min_face)
        faces = self._cascade.search(view) or [self._cascade.close_up(view)]
        return [_detection(f, f.box.clip(0, image.size * 2)) for f in faces if f.evidence > _ENOUGH]

    def _first_view(self, image: Image.Image, min_face: float = 0) -> View:
        default = min(max(30, (image.width * image.height) ** 0.5 / 50), min(image.size) / 1.5)
        pyramid = Pyramid(image, max(self._min_face or default, min_face, WINDOW))
        return View(pyramid, evened=is_faint(pyramid.level_for(image.width, _THUMBNAIL_SIDE).image))

    def _search(self, first: View) -> list[Candidate]:
        """The first view's faces, unless they are unconvincing and another view has better."""
        upright = [face for face in self._cascade.search(first) if face.evidence > _ENOUGH]
        if any(_is_in_shadow(face, first) for face in upright):
            return self._search(replace(first, evened=True)) or upright
        # A face that lies far over may have neighbours that only a turned view shows.
        if upright and median(face.tilt for face in upright) < _LYING_OVER:
            if median(face.evidence for face in upright) >= _CONVINCING:
                return upright
            best = max(upright, key=lambda face: face.evidence)
            # It may be part of a turned face, which a quick search for large faces would show.
            turned = (replace(first, turns=turns) for turns in (1, 2, 3))
            rivals = (self._cascade.search(view, best.height / 2) for view in turned)
            if not any(_outweighs(rival, best) for faces in rivals for rival in faces):
                return upright
        others = [face for view in _other_views(first) for face in self._cascade.search(view)]
        return _merged(upright, others)

    def _last_resort(self, image: Image.Image, whole: View) -> list[Candidate]:
        """The faces that bars hide from the search, or the one that overflows the frame."""
        level = whole.pyramid.level_for(min(image.size), _BARS_SIDE)
        width, height = level.image.size
        middle = (width // 3, height // 3, width * 2 // 3, height * 2 // 3)
        inside = inside_bars(level.image, middle)
        box = np.divide(inside, level.scale * 2).clip(0, image.size * 2).round()
        if inside == (0, 0, width, height) or min(box[2:] - box[:2]) < SMALLEST_PHOTO:
            return self._close_up(whole)
        view = self._first_view(image.crop(box.tolist()))
        return [
            replace(face, box=face.box + np.tile(box[:2], 2), landmarks=face.landmarks + box[:2])
            for face in self._search(view) or self._close_up(view)
        ]

    def _close_up(self, first: View) -> list[Candidate]:
        faces = (self._cascade.close_up(view) for view in [first, *_other_views(first)])
        face = max(faces, key=lambda face: face.evidence)
        return [face] if face.evidence > _ENOUGH + _UNUSUAL_VIEW * bool(face.turns) else []

    def _examine(self, first: View, box: np.ndarray) -> Candidate:
        face = self._cascade.examine(first, box)
        if _is_in_shadow(face, first):
            return self._examine(replace(first, evened=True), box)
        if face.evidence >= _CONVINCING and face.tilt < _LYING_OVER:
            return face
        rivals = (self._cascade.examine(view, box) for view in _other_views(first))
        rival = max(rivals, key=lambda rival: rival.evidence)
        return rival if _outweighs(rival, face) else face


def _other_views(first: View) -> list[View]:
    views = [replace(first, turns=turns, evened=True) for turns in range(4)]
    return [view for view in views if view != first] + [replace(views[0], grey=True)]


def _is_in_shadow(face: Candidate, view: View) -> bool:
    """Whether a face is faint in a bright picture, which leaves its landmarks unsteady."""
    if view.evened:
        return False
    level = view.pyramid.level_for(face.height, _THUMBNAIL_SIDE)
    left, top, right, bottom = (int(edge) for edge in face.box * (level.scale * 2))
    return left < right and top < bottom and is_faint(level.image.crop((left, top, right, bottom)))


def _outweighs(rival: Candidate, face: Candidate) -> bool:
    return rival.evidence > max(face.evidence, _ENOUGH + _UNUSUAL_VIEW)


def _merged(upright: list[Candidate], others: list[Candidate]) -> list[Candidate]:
    """The faces of all views. The best of them shows which way up the rest are likely to be."""
    best = max(others, key=lambda face: face.evidence, default=None)
    if best is None or best.evidence <= _ENOUGH + _UNUSUAL_VIEW:
        return upright
    faces = upright + others
    boxes = np.array([face.box for face in faces])
    evidence = np.array([f.evidence - _UNUSUAL_VIEW * (f.turns != best.turns) for f in faces])
    return [faces[i] for i in best_of_overlapping(boxes, evidence, _ENOUGH, 0.5, nested=True)]


def _detection(face: Candidate, box: np.ndarray) -> Detection:
    return Detection(box, float(1 / (1 + np.exp(-face.evidence))), face.landmarks)
