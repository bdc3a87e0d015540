"""MTCNN on ONNX Runtime. ``tools/convert_mtcnn.py`` makes the networks from facenet-pytorch's."""

import cmath
import math
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import numpy as np

from msdnn_mm.faces.boxes import best_of_overlapping, squared
from msdnn_mm.faces.pyramid import WINDOW
from msdnn_mm.faces.runtime import Network
from msdnn_mm.faces.view import STRIDE, View
from msdnn_mm.faces.warping import TIGHT_TEMPLATE, Square, as_complex, as_pairs

NETWORKS = Path(__file__).with_name("networks")

_PROPOSE_THRESHOLD, _REFINE_THRESHOLD, _FINAL_THRESHOLD = 0.7, 0.5, 0.5
_REFINE_SIDE, _FINAL_SIDE = 24, 48
# Patches are cut many at once, and judged in batches that stay in the processor's cache.
_CUT_AT_ONCE, _JUDGED_AT_ONCE = 256, 12

# Log-odds above which a face needs no further opinion. Few false boxes reach it.
_CERTAIN = 5.5
# A face that fills its patch: the last network is surest of it, and its landmarks do not drift.
_FILLING = (TIGHT_TEMPLATE - 0.5) / 0.72 + 0.5
# Where the landmarks of a close-up lie, from the frame's centre, as shares of its shorter side.
_CLOSE_UP = (TIGHT_TEMPLATE - [0.5, 0.6]) * 1.7
_MIRRORED_ORDER = [1, 0, 2, 4, 3]
# Between these tilts, in degrees, landmarks pass over to those of a straightened patch.
_TILTS = (15, 25)
_REALIGNMENTS = 2


@dataclass(frozen=True)
class Candidate:
    """What may be a face, at the photo's own positions.

    Attributes:
        box: (x1, y1, x2, y2).
        landmarks: Eyes, nose and mouth corners as (5, 2).
        evidence: The log-odds that it is a face.
        turns: The quarter turns of the view that showed it.
    """

    box: np.ndarray
    landmarks: np.ndarray
    evidence: float
    turns: int

    @property
    def height(self) -> float:
        """From forehead to chin."""
        left, top, right, bottom = self.box.tolist()
        return right - left if self.turns % 2 else bottom - top

    @property
    def tilt(self) -> float:
        """The degrees by which it leans in that view."""
        return abs(math.degrees(cmath.phase(self._across / 1j**self.turns)))

    @property
    def straight_square(self) -> Square:
        """A tight square on its box, turned as the face is."""
        top = cmath.rect(0.9 * self.height, cmath.phase(self._across))
        return Square(complex(*(self.box[:2] + self.box[2:])) / 2 - top * (0.5 + 0.47j), top)

    @property
    def _across(self) -> complex:
        # The eyes of a profile nearly coincide, so this is square to the line from eyes to mouth.
        left_eye, right_eye, _, *mouth = (complex(*point) for point in self.landmarks.tolist())
        return (sum(mouth) - left_eye - right_eye) / 1j


class Cascade:
    """The three networks, which find the faces that are roughly upright in one view."""

    def __init__(self) -> None:
        self._propose, self._refine, self._finish = (
            Network(NETWORKS / f"{name}.onnx") for name in ("pnet", "rnet", "onet")
        )

    def search(self, view: View, min_face: float = 0) -> list[Candidate]:
        """The candidates in a view. A ``min_face`` above the pyramid's own saves time."""
        scores, boxes, _ = self._judge(view, self._proposals(view, min_face), rough=True)
        boxes = boxes[best_of_overlapping(boxes, scores, _REFINE_THRESHOLD, overlap=0.5)]
        if len(boxes):
            scores, boxes, _ = self._judge(view, boxes)
            boxes = boxes[best_of_overlapping(boxes, scores, _FINAL_THRESHOLD, 0.7, nested=True)]
        if not len(boxes):
            return []
        # A second look from the corrected box steadies the landmarks, and so the age.
        scores, boxes, landmarks = self._judge(view, boxes)
        kept = best_of_overlapping(boxes, scores, _FINAL_THRESHOLD, overlap=0.7, nested=True)
        return [self._checked(view, scores[i], boxes[i], landmarks[i]) for i in kept]

    def examine(self, view: View, box: np.ndarray) -> Candidate:
        """The candidate in one of the photo's boxes, however poor."""
        _, corrected, _ = self._judge(view, view.boxes_from_photo(box[None]))
        (score,), (corrected,), (landmarks,) = self._judge(view, corrected)
        return self._checked(view, score, corrected, landmarks)

    def close_up(self, view: View) -> Candidate:
        """The candidate that overflows the frame, where no box can hold it, however poor."""
        guess = np.divide(view.size, 2) + _CLOSE_UP * min(view.size)
        evidence, landmarks = self._realigned(view, view.points_in_photo(guess))
        square = Square.fitted(_FILLING, landmarks)
        in_mirror, mirror_landmarks = self._judge_square(view, square, mirrored=True)
        box, landmarks = np.array(square.bounds(), float), (landmarks + mirror_landmarks) / 2
        return Candidate(box, landmarks, (evidence + in_mirror) / 2, view.turns)

    def _proposals(self, view: View, min_face: float) -> np.ndarray:
        # No window fits round a face that fills the frame, so the frame is a proposal too.
        centre, reach = np.array(view.size * 2) / 2, np.array([-1, -1, 1, 1]) * min(view.size)
        found = [centre + np.outer([0.4, 0.5, 0.6], reach)]
        for tile in view.tiles(min_face):
            (peaks,), (offsets,) = self._propose(tile.pixels[None])
            rows, columns = np.nonzero(peaks[tile.own] >= _PROPOSE_THRESHOLD)
            if not len(rows):
                continue
            rows, columns = rows + tile.own[0].start, columns + tile.own[1].start
            left, top = tile.corner[0] + STRIDE * columns, tile.corner[1] + STRIDE * rows
            corners = np.array([left, top, left + WINDOW, top + WINDOW])
            found.append((corners + WINDOW * offsets[:, rows, columns]).T * (tile.scale * 2))
        return np.concatenate(found)

    def _judge(
        self, view: View, boxes: np.ndarray, rough: bool = False
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each box's score, corrected box and, unless it is a ``rough`` look, landmarks."""
        network, side = (self._refine, _REFINE_SIDE) if rough else (self._finish, _FINAL_SIDE)
        # The networks take a stretched face at the photo's edge better than a black bar beside it.
        boxes = squared(boxes).clip(0, view.size * 2)
        output = np.concatenate(
            [
                network(patches)[0]
                for some_boxes in _batches(boxes, _CUT_AT_ONCE)
                for patches in _batches(view.patches(some_boxes, side, rough), _JUDGED_AT_ONCE)
            ]
        )
        sides = boxes[:, 2:] - boxes[:, :2]
        landmarks = boxes[:, None, :2] + _landmark_shares(output) * sides[:, None]
        return output[:, 0], boxes + output[:, 1:5] * np.hstack([sides, sides]), landmarks

    def _checked(
        self, view: View, score: float, box: np.ndarray, landmarks: np.ndarray
    ) -> Candidate:
        """A candidate, with further opinions if it is doubtful or tilted."""
        (box,) = view.boxes_in_photo(box[None])
        face = Candidate(box, view.points_in_photo(landmarks), _log_odds(score), view.turns)
        is_certain = face.evidence >= _CERTAIN
        if face.tilt > _TILTS[0]:
            face = self._straightened(view, face, float(np.interp(face.tilt, _TILTS, (0, 1))))
        if is_certain:
            return face
        # A real face survives being straightened and mirrored, and a chance likeness does not.
        # A profile's landmarks frame it badly, so its box is tried as well.
        squares = (Square.fitted(_FILLING, face.landmarks), face.straight_square)
        opinions = [self._judge_square(view, square, mirrored=True)[0] for square in squares]
        return replace(face, evidence=fmean([face.evidence, *opinions]))

    def _straightened(self, view: View, face: Candidate, weight: float) -> Candidate:
        """The networks underrate a strong tilt, so look again along the landmarks."""
        evidence, landmarks = self._realigned(view, face.landmarks)
        if evidence < face.evidence:
            return face
        return replace(
            face,
            landmarks=face.landmarks + weight * (landmarks - face.landmarks),
            evidence=face.evidence + weight * (evidence - face.evidence),
        )

    def _realigned(self, view: View, landmarks: np.ndarray) -> tuple[float, np.ndarray]:
        """The evidence and landmarks from patches that are aligned on the landmarks so far."""
        for _ in range(_REALIGNMENTS):
            evidence, landmarks = self._judge_square(view, Square.fitted(_FILLING, landmarks))
        return evidence, landmarks

    def _judge_square(
        self, view: View, square: Square, mirrored: bool = False
    ) -> tuple[float, np.ndarray]:
        """The evidence and landmarks in one of the photo's squares."""
        patch = view.square_patch(square, _FINAL_SIDE)
        (output,) = self._finish(patch[:, :, ::-1].copy() if mirrored else patch)
        (shares,) = _landmark_shares(output)
        if mirrored:
            shares = shares[_MIRRORED_ORDER] * [-1, 1] + [1, 0]
        return _log_odds(output[0, 0]), as_pairs(square.place(as_complex(shares)))


def _batches(items: np.ndarray, size: int) -> list[np.ndarray]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _landmark_shares(output: np.ndarray) -> np.ndarray:
    return output[:, 5:].reshape(len(output), 2, -1).transpose(0, 2, 1)


def _log_odds(score: float) -> float:
    return float(np.log((float(score) + 1e-7) / (1 - float(score) + 1e-7)))
