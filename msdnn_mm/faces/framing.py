"""The one alignment function, shared by training and prediction."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from msdnn_mm.faces.bars import inside_bars
from msdnn_mm.faces.filling import blank_backdrop, filled, past_the_edge
from msdnn_mm.faces.lighting import tones_of, well_lit
from msdnn_mm.faces.warping import TIGHT_TEMPLATE, UNIT_CORNERS, Box, Square
from msdnn_mm.utils.errors import InputError

Template = tuple[tuple[float, float], ...]

DEFAULT_MARGIN = 0.2
# A square picture whose corners are this near the ideal crop's is already a crop.
_READY_CROP_TOLERANCE = 0.06
# Templates this close, as a share of the side, frame a face alike.
_SAME_TEMPLATE = 0.04
# The light on a face is sampled this far each way from its middle, in eye distances.
_FACE_REACH, _SAMPLES_A_SIDE = 0.72, 24


def as_template(points: np.ndarray) -> Template:
    """Five points in the unit square, as plain data."""
    return tuple((round(float(x), 4), round(float(y), 4)) for x, y in points)


def standard_template(margin: float = DEFAULT_MARGIN) -> Template:
    """A tight face crop, widened on each side by ``margin`` times its width."""
    if not -0.25 <= margin <= 2:
        raise InputError(f"The crop margin is a share of the face, -0.25 to 2, not {margin}.")
    return as_template((TIGHT_TEMPLATE - 0.5) / (1 + 2 * margin) + 0.5)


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
        """The face as (size, size, 3) uint8 RGB. Without landmarks, the centre of the picture.

        Poor light is corrected, and bars and whatever the picture lacks are filled in.
        """
        if landmarks is None:
            return self._crop_centre(image)
        square = Square.fitted(np.array(self.template), landmarks)
        if _is_ready_crop(image, square):
            return self._crop_centre(image)
        region, square = _surroundings(image, square, self.size)
        picture = inside_bars(region, self._features(square, region.size))
        return self._cut(region, square, picture, fill_backdrop=True)

    def is_like(self, template: Template) -> bool:
        """Whether crops made for ``template`` suit this framing as they are."""
        return bool(np.hypot(*np.subtract(template, self.template).T).mean() < _SAME_TEMPLATE)

    def _crop_centre(self, image: Image.Image) -> np.ndarray:
        (left, top), side = centre_square(image)
        box = (left, top, left + side, top + side)
        region = image.resize((self.size,) * 2, Image.Resampling.BILINEAR, box, 3)
        square = Square(0, self.size)
        picture = inside_bars(region, self._features(square, region.size))
        if min(picture[:2]) > 0 and max(picture[2:]) < self.size:
            # A border on every side was put round the crop, where a bar stands for part of it.
            inside = np.multiply(picture, side / self.size) + np.array([left, top] * 2)
            if (inside.round() != (0, 0, *image.size)).any():
                return self._crop_centre(image.crop(inside.round().tolist()))
        # A ready crop's backdrop is as its model's training crops have it.
        return self._cut(region, square, picture, fill_backdrop=False)

    def _cut(
        self, region: Image.Image, square: Square, picture: Box, fill_backdrop: bool
    ) -> np.ndarray:
        """A well-lit, complete crop, from the part of a region that is picture."""
        if picture != (0, 0, *region.size):
            region, square = region.crop(picture), square.moved(complex(*picture[:2]))
        region, (_, skin, _) = well_lit(region, tones_of(self._samples(region, square)))
        crop, gaps = np.asarray(square.cut(region, self.size)), []
        if not square.is_within(region.size):
            eye_distance = math.dist(*self.template[:2])
            gaps.append(past_the_edge(square, region.size, self.size, eye_distance))
        if fill_backdrop:
            features = self._features(Square(0, self.size), (self.size, self.size))
            if (backdrop := blank_backdrop(crop, features)) is not None:
                gaps.append(backdrop)
        return filled(crop, np.max(gaps, axis=0), skin) if gaps else crop

    def _features(self, square: Square, size: tuple[int, int]) -> Box:
        """The box round the landmarks of a square, kept within a picture of ``size``."""
        points = [square.origin + square.top * complex(*point) for point in self.template]
        left, right = _span([point.real for point in points], size[0])
        top, bottom = _span([point.imag for point in points], size[1])
        return left, top, right, bottom

    def _samples(self, region: Image.Image, square: Square) -> np.ndarray:
        """(N, 3) pixels of a square's face, from brows to chin."""
        middle = sum(complex(*point) for point in self.template) / len(self.template)
        reach = _FACE_REACH * math.dist(*self.template[:2])
        corner = square.origin + square.top * (middle - complex(reach, reach))
        face = Square(corner, square.top * 2 * reach).cut(region, _SAMPLES_A_SIDE)
        return np.asarray(face).reshape(-1, 3)


def _surroundings(image: Image.Image, square: Square, side: int) -> tuple[Image.Image, Square]:
    """What a photo has of a square's bounds, and where the square lies in that."""
    left, top, right, _ = square.bounds()
    width, step = right - left, abs(square.top) / side
    # An affine transform does not filter, so a large face is shrunk to about ``side`` first.
    new_width = math.ceil(width / step) if step > 1.2 else width
    scale, corner = new_width / width, np.array([left, top])
    start = np.ceil(-corner * scale).clip(0, new_width - 1)
    end = np.floor((image.size - corner) * scale).clip(start + 1, new_width)
    box = (corner + np.array([start, end]) / scale).clip(0, image.size).ravel().tolist()
    size = (end - start).astype(int).tolist()
    region = image.resize(size, Image.Resampling.HAMMING, box, reducing_gap=3)
    return region, square.moved(complex(*box[:2]), scale)


def _span(values: list[float], length: int) -> tuple[int, int]:
    """The range of whole pixels that holds the values, never empty nor outside ``length``."""
    first, last = (min(max(int(end), 0), length - 1) for end in (min(values), max(values)))
    return first, last + 1


def _is_ready_crop(image: Image.Image, square: Square) -> bool:
    corner, side = centre_square(image)
    drift = np.abs((square.place(UNIT_CORNERS) - complex(*corner)) / side - UNIT_CORNERS).mean()
    return side >= 0.97 * max(image.size) and drift <= _READY_CROP_TOLERANCE
