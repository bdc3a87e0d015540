"""Cutting a turned square out of a picture. Points are complex numbers, x + yj."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from PIL import Image

# (left, top, right, bottom) in whole pixels.
Box: TypeAlias = tuple[int, int, int, int]

# Eyes, nose and mouth corners in the 112 px crop that face recognition commonly uses.
TIGHT_TEMPLATE = (
    np.array([[38.3, 51.7], [73.5, 51.5], [56.0, 71.7], [41.5, 92.4], [70.7, 92.2]]) / 112
)
UNIT_CORNERS = np.array([0, 1, 1j, 1 + 1j])


def as_complex(points: np.ndarray) -> np.ndarray:
    """(..., 2) points as complex numbers."""
    return points[..., 0] + 1j * points[..., 1]


def as_pairs(points: np.ndarray) -> np.ndarray:
    """Complex numbers as (..., 2) points."""
    return np.stack([points.real, points.imag], axis=-1)


@dataclass(frozen=True)
class Square:
    """A square in a picture, at any angle.

    Args:
        origin: Its top-left corner.
        top: The way from there to its top-right corner.
    """

    origin: complex
    top: complex

    @classmethod
    def fitted(cls, template: np.ndarray, landmarks: np.ndarray) -> "Square":
        """The square in which landmarks lie nearest to a template, by least squares."""
        target, found = as_complex(template), as_complex(landmarks)
        target_arms, found_arms = target - target.mean(), found - found.mean()
        top = np.vdot(found_arms, found_arms) / np.vdot(found_arms, target_arms)
        return cls(complex(found.mean() - top * target.mean()), complex(top))

    def place(self, shares: np.ndarray) -> np.ndarray:
        """Where points of the unit square lie in the picture."""
        return self.origin + self.top * shares

    def moved(self, corner: complex, scale: float = 1) -> "Square":
        """The same square, in the picture cut at ``corner`` and then scaled."""
        return Square((self.origin - corner) * scale, self.top * scale)

    def bounds(self) -> Box:
        """An upright square round it, in whole pixels, with one to spare."""
        across, down = self.top.real, self.top.imag
        left = math.floor(self.origin.real + min(across, 0) + min(-down, 0))
        top = math.floor(self.origin.imag + min(across, 0) + min(down, 0))
        side = math.ceil(abs(across) + abs(down)) + 2
        return left, top, left + side, top + side

    def is_within(self, size: tuple[int, int]) -> bool:
        """Whether a picture of ``size`` holds all of it."""
        corners = [self.origin + self.top * corner for corner in UNIT_CORNERS.tolist()]
        return all(0 <= point.real <= size[0] and 0 <= point.imag <= size[1] for point in corners)

    def cut(self, image: Image.Image, side: int) -> Image.Image:
        """Its pixels, unfiltered. Past the picture's edge, that edge is repeated."""
        origin, step = self.origin, self.top / side
        if origin == 0 and step == 1 and image.size == (side, side):
            return image
        if not self.is_within(image.size):
            bounds = self.bounds()
            image, origin = _crop_repeating_edge(image, bounds), origin - complex(*bounds[:2])
        matrix = (step.real, -step.imag, origin.real, step.imag, step.real, origin.imag)
        return image.transform(
            (side, side), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
        )


def _crop_repeating_edge(image: Image.Image, box: Box) -> Image.Image:
    columns = np.arange(box[0], box[2]).clip(0, image.width - 1)
    rows = np.arange(box[1], box[3]).clip(0, image.height - 1)
    left, top = int(columns[0]), int(rows[0])
    pixels = np.asarray(image.crop((left, top, int(columns[-1]) + 1, int(rows[-1]) + 1)))
    return Image.fromarray(pixels.take(rows - top, axis=0).take(columns - left, axis=1))
