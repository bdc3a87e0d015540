"""The one alignment function, shared by training and prediction."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from msdnn_mm.utils.errors import InputError

Template = tuple[tuple[float, float], ...]

DEFAULT_MARGIN = 0.2
# Eyes, nose and mouth corners in the 112 px crop that face recognition commonly uses.
_TIGHT = np.array([[38.3, 51.7], [73.5, 51.5], [56.0, 71.7], [41.5, 92.4], [70.7, 92.2]]) / 112
_CORNERS = np.array([0, 1, 1j, 1 + 1j])
# A square picture whose corners are this near the ideal crop's is already a crop.
_READY_CROP_TOLERANCE = 0.06
# Templates this close, as a share of the side, frame a face alike.
_SAME_TEMPLATE = 0.04


def as_template(points: np.ndarray) -> Template:
    """Five points in the unit square, as plain data."""
    return tuple((round(float(x), 4), round(float(y), 4)) for x, y in points)


def standard_template(margin: float = DEFAULT_MARGIN) -> Template:
    """A tight face crop, widened on each side by ``margin`` times its width."""
    if not -0.25 <= margin <= 2:
        raise InputError(f"The crop margin is a share of the face, -0.25 to 2, not {margin}.")
    return as_template((_TIGHT - 0.5) / (1 + 2 * margin) + 0.5)


def centre_square(image: Image.Image) -> tuple[np.ndarray, int]:
    """The top-left corner and the side of the largest central square."""
    side = min(image.size)
    return (np.array(image.size) - side) / 2, side


@dataclass(frozen=True)
class Framing:
    """How a model's faces are cut out.

    Args:
        size: The crop's side in pixels.
        template: Where the five landmarks belong, as shares of that side.
    """

    size: int
    template: Template

    def crop(self, image: Image.Image, landmarks: np.ndarray | None = None) -> np.ndarray:
        """The face as (size, size, 3) uint8 RGB. Without landmarks, the centre of the picture."""
        corner, side = centre_square(image)
        if landmarks is not None:
            turn, origin = self._fit(landmarks)
            drift = np.abs((origin + turn * _CORNERS - complex(*corner)) / side - _CORNERS).mean()
            if side < 0.97 * max(image.size) or drift > _READY_CROP_TOLERANCE:
                return np.asarray(self._warp(image, turn, origin))
        left, top = corner
        box = (left, top, left + side, top + side)
        return np.asarray(image.resize((self.size,) * 2, Image.Resampling.BILINEAR, box, 3))

    def is_like(self, template: Template) -> bool:
        """Whether crops made for ``template`` suit this framing as they are."""
        return bool(np.hypot(*np.subtract(template, self.template).T).mean() < _SAME_TEMPLATE)

    def _fit(self, landmarks: np.ndarray) -> tuple[complex, complex]:
        """The similarity ``photo = origin + turn * crop``, by least squares in the crop."""
        target, found = np.array(self.template) @ [1, 1j], landmarks @ [1, 1j]
        target_arms, found_arms = target - target.mean(), found - found.mean()
        turn = np.vdot(found_arms, found_arms) / np.vdot(found_arms, target_arms)
        return complex(turn), complex(found.mean() - turn * target.mean())

    def _warp(self, image: Image.Image, turn: complex, origin: complex) -> Image.Image:
        step = turn / self.size
        if abs(step) > 1.2:
            # An affine transform does not filter, so shrink the face's surroundings first.
            corners = origin + turn * _CORNERS
            left, top = math.floor(corners.real.min()), math.floor(corners.imag.min())
            side = math.ceil(np.ptp(corners.real)) + 2
            small = math.ceil(side / abs(step))
            image = image.crop((left, top, left + side, top + side))
            image = image.resize((small, small), Image.Resampling.HAMMING, reducing_gap=3)
            origin, step = (origin - complex(left, top)) * small / side, step * small / side
        matrix = (step.real, -step.imag, origin.real, step.imag, step.real, origin.imag)
        size = (self.size, self.size)
        return image.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
