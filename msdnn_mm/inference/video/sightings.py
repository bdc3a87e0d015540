"""What one frame shows: each face with its quality and its appearance, and the scene."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from msdnn_mm.faces.framing import Template
from msdnn_mm.inference.results import Face

_APPEARANCE_SIDE, _SHARPNESS_SIDE, _SCENE_SIDE = 24, 64, 16
# A nose this far to one side of the face's middle, in heights from eyes to mouth, is turned away.
_TURNED = 0.3
# Two frames of one scene correlate this well, unless the camera swings.
_SAME_SCENE = 0.6


@dataclass(frozen=True)
class Sighting:
    """One face in one frame.

    Attributes:
        face: Its place and age, as in a photo.
        quality: How sharp, frontal and certain it is. Only ratios within one person mean much.
        appearance: A unit vector, whose product with another says how alike the two look.
    """

    face: Face
    quality: float
    appearance: np.ndarray

    @classmethod
    def of(cls, face: Face, crop: np.ndarray, template: Template) -> "Sighting":
        """From a detected face and its crop, which is aligned to ``template``."""
        assert face.landmarks and face.score
        inner = _inner_face(Image.fromarray(crop), template)
        edges = np.diff(np.asarray(inner, np.float32), 2, axis=0).std()
        edges = min(edges, np.diff(np.asarray(inner, np.float32), 2, axis=1).std())
        left_eye, right_eye, nose, *mouth = (complex(*point) for point in face.landmarks)
        eyes, down = (left_eye + right_eye) / 2, (sum(mouth) - left_eye - right_eye) / 2
        sideways = ((nose - eyes) / down).imag if down else math.inf
        frontal = 1 / (1 + (sideways / _TURNED) ** 2)
        small = inner.resize((_APPEARANCE_SIDE,) * 2, Image.Resampling.BOX)
        # Broad shading is the light's, and is much the same on every face.
        shading = small.filter(ImageFilter.GaussianBlur(3))
        appearance = _unit(np.asarray(small, np.float32) - np.asarray(shading))
        return cls(face, float((edges * frontal) ** 2 * face.score**20) + 1e-9, appearance)

    @property
    def centre(self) -> complex:
        left, top, right, bottom = self.face.box
        return complex(left + right, top + bottom) / 2

    @property
    def side(self) -> float:
        left, top, right, bottom = self.face.box
        return max(right - left, bottom - top, 1)


@dataclass(frozen=True)
class Look:
    """A frame's faces and its scene."""

    sightings: list[Sighting]
    scene: np.ndarray


def scene_of(image: Image.Image) -> np.ndarray:
    """A unit vector of a frame's layout."""
    sparse = image.resize((8 * _SCENE_SIDE,) * 2, Image.Resampling.NEAREST)
    return _unit(np.asarray(sparse.reduce(8), np.float32))


def is_cut(earlier: np.ndarray, later: np.ndarray) -> bool:
    """Whether the scene has changed too much for a face's place to say whose it is."""
    return bool(earlier @ later < _SAME_SCENE)


def _inner_face(crop: Image.Image, template: Template) -> Image.Image:
    """From brows to chin in grey, without the background."""
    middle, reach = np.mean(template, axis=0), 0.9 * math.dist(*template[:2])
    box = np.concatenate([middle - reach, middle + reach]).clip(0, 1) * crop.width
    return crop.convert("L").resize((_SHARPNESS_SIDE,) * 2, Image.Resampling.BILINEAR, tuple(box))


def _unit(values: np.ndarray) -> np.ndarray:
    centred = (values - values.mean()).ravel()
    return centred / (np.linalg.norm(centred) + 1e-6)
