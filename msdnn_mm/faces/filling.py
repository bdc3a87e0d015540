"""Filling the parts of a crop that show nothing, with something that suggests no age.

Black or white beside a face makes a child look adult, and long streaks make anyone look younger.
So the photo's edge is repeated, and fades into a shaded skin tone with a little grain.
"""

from functools import cache

import numpy as np

from msdnn_mm.faces.warping import Box, Square

# The length of that fade, as a share of the distance between the eyes.
FADE = 0.28
SHADE = 0.8
# In grey levels, as are the next two.
_GRAIN = 1.5
# A blank backdrop is this near pure white or black.
_PURE = 2
# It counts fully once it ends in a step this high and covers this share of the crop.
_OUTLINE_STEPS, _BACKDROP_SHARES = (20, 40), (0.02, 0.08)


def past_the_edge(
    square: Square, size: tuple[int, int], side: int, eye_distance: float
) -> np.ndarray:
    """For each pixel of a crop, from 0 inside a picture of ``size`` to 1 well outside it.

    Args:
        square: Where the crop lies in the picture.
        size: The picture's width and height.
        side: The crop's side in pixels.
        eye_distance: As a share of that side.
    """
    offsets = square.moved(complex(*size) / 2).place(_pixel_centres(side))
    across = np.maximum(np.abs(offsets.real) - size[0] / 2, 0)
    down = np.maximum(np.abs(offsets.imag) - size[1] / 2, 0)
    return np.minimum(np.sqrt(across**2 + down**2) / (FADE * eye_distance * abs(square.top)), 1)


def blank_backdrop(crop: np.ndarray, features: Box) -> np.ndarray | None:
    """From 0 to 1 for each pixel, the pure white or black round a cut-out; or None without any.

    Args:
        crop: (side, side, 3) uint8 RGB.
        features: The box round the eyes and mouth.
    """
    corners = crop[[0, 0, -1, -1], [0, -1, 0, -1]]
    if corners.min(axis=1).max() >= 255 - _PURE:
        contrast = 255 - np.minimum(np.minimum(crop[..., 0], crop[..., 1]), crop[..., 2])
    elif corners.max(axis=1).min() <= _PURE:
        contrast = np.maximum(np.maximum(crop[..., 0], crop[..., 1]), crop[..., 2])
    else:
        return None
    blank = _reached_from_the_sides(contrast <= _PURE)
    left, top, right, bottom = features
    # Glare or shadow that reaches the eyes or mouth is part of the face.
    if blank.mean() <= _BACKDROP_SHARES[0] or blank[top:bottom, left:right].any():
        return None
    # The pixels next to the backdrop are blended with it, so they go too.
    backdrop = _grown(_grown(blank))
    outline = _grown(backdrop) & ~backdrop
    if not outline.any():
        return None
    sharpness = np.interp(np.median(contrast[outline]), _OUTLINE_STEPS, (0, 1))
    return backdrop * np.float32(sharpness * np.interp(blank.mean(), _BACKDROP_SHARES, (0, 1)))


def filled(crop: np.ndarray, missing: np.ndarray, skin: np.ndarray) -> np.ndarray:
    """A crop whose pixels are replaced as far as they are ``missing``, given its RGB ``skin``."""
    where = np.flatnonzero(missing)
    weights = missing.take(where)[:, None]
    pixels = crop.reshape(-1, 3).copy()
    old = pixels.take(where, axis=0)
    # The grain comes in sooner than the tone, to break up the streaks.
    grain = _grain(len(crop)).take(where)[:, None] * np.minimum(8 * weights, 1)
    pixels[where] = (old + weights * (SHADE * skin - old) + grain).clip(0, 255).round()
    return pixels.reshape(crop.shape)


def _reached_from_the_sides(mask: np.ndarray) -> np.ndarray:
    """The part of a mask that a straight line from any side reaches without leaving it."""
    reached = np.zeros_like(mask)
    for turns in range(4):
        np.rot90(reached, turns)[:] |= np.logical_and.accumulate(np.rot90(mask, turns))
    return reached


def _grown(mask: np.ndarray) -> np.ndarray:
    grown = mask.copy()
    grown[1:] |= mask[:-1]
    grown[:-1] |= mask[1:]
    grown[:, 1:] |= mask[:, :-1]
    grown[:, :-1] |= mask[:, 1:]
    return grown


@cache
def _pixel_centres(side: int) -> np.ndarray:
    steps = (np.arange(side) + 0.5) / side
    return (steps + 1j * steps[:, None]).astype(np.complex64)


@cache
def _grain(side: int) -> np.ndarray:
    # RandomState, unlike default_rng, gives the same numbers in every version of numpy.
    return _GRAIN * np.random.RandomState(0).standard_normal((side, side))
