"""Correcting a face's exposure and colour. A face in ordinary light keeps its pixels.

Each correction fades in between two limits. About one in a hundred of UTKFace's training faces is
past the milder limit, so skin of any colour in good light is left alone.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from msdnn_mm.faces.denoising import denoised

# Exposure is judged by the highlights. Dark skin has them too, and a dark photo has none.
_DARK_HIGHLIGHTS, _USUAL_HIGHLIGHTS = (125, 70), 215
_MOST_GAIN = 16
# The darkest parts, such as pupils and nostrils, as a share of the highlights.
_PALE_SHADOWS, _USUAL_SHADOWS = (0.5, 0.65), 0.28
# Hue is two log ratios, both 0 for grey: warmth is red to blue, and tint is green to both.
_COOL, _WARM, _PURPLE, _GREEN = (-0.1, -0.35), (1.4, 1.65), (-0.28, -0.4), (0.1, 0.22)
# Warm light cannot be told from rich skin, so little of it is removed.
_USUAL_WARMTHS, _USUAL_TINTS = (0.3, 1.2), (-0.08, -0.05)
# A channel that has nearly gone would come back as noise.
_MOST_HUE_SHIFT = 0.8

_LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class Correction:
    """A straight curve for each channel: ``(value - black) * gains``."""

    black: float
    gains: np.ndarray

    def of(self, values: np.ndarray) -> np.ndarray:
        """Corrected (..., 3) values."""
        return ((values - self.black) * self.gains).clip(0, 255)


def tones_of(samples: np.ndarray) -> np.ndarray:
    """A face's shadows, midtones and highlights, as three RGB rows, from (N, 3) of its pixels."""
    tail = len(samples) // 100
    ordered = np.sort(samples.T, kind="stable")
    return ordered[:, [tail, len(samples) // 2, -1 - tail]].T.astype(float)


def well_lit(image: Image.Image, tones: np.ndarray) -> tuple[Image.Image, np.ndarray]:
    """A picture and its face's tones, both corrected so that the face looks ordinary."""
    corrections = []
    for judge in (partial(_haze_removal, image), _brightening, _cast_removal):
        if correction := judge(tones):
            corrections.append(correction)
            tones = correction.of(tones)
    if not corrections:
        return image, tones
    levels, gain = np.arange(256.0)[:, None], 1.0
    for correction in corrections:
        levels, gain = correction.of(levels), gain * float(correction.gains @ _LUMA)
    return denoised(image.point(levels.T.round().astype(int).ravel().tolist()), gain), tones


def _haze_removal(image: Image.Image, tones: np.ndarray) -> Correction | None:
    shadows, _, highlights = (tones @ _LUMA).clip(1).tolist()
    if shadows / highlights <= _PALE_SHADOWS[0]:
        return None
    # Haze lies over everything, so a pale face beside dark hair has none.
    shadows = min(shadows, float(np.quantile(np.asarray(image.convert("L")), 0.01)))
    strength = _fade(shadows / highlights, _PALE_SHADOWS)
    if not strength or highlights - shadows < highlights / _MOST_GAIN:
        return None
    haze = strength * (shadows - _USUAL_SHADOWS * highlights) / (1 - _USUAL_SHADOWS)
    new_highlights = highlights - strength * max(highlights - _USUAL_HIGHLIGHTS, 0)
    return Correction(haze, np.full(3, new_highlights / (highlights - haze)))


def _brightening(tones: np.ndarray) -> Correction | None:
    highlights = _brightest(tones)
    strength = _fade(highlights, _DARK_HIGHLIGHTS)
    if not strength:
        return None
    return Correction(0, np.full(3, min(_USUAL_HIGHLIGHTS / highlights, _MOST_GAIN) ** strength))


def _cast_removal(tones: np.ndarray) -> Correction | None:
    red, green, blue = (math.log(level + 1) for level in tones[1].tolist())
    warmth, tint = red - blue, green - (red + blue) / 2
    strength = max(
        _fade(warmth, _COOL), _fade(warmth, _WARM), _fade(tint, _PURPLE), _fade(tint, _GREEN)
    )
    if not strength:
        return None
    shifts = [np.clip(warmth, *_USUAL_WARMTHS) - warmth, np.clip(tint, *_USUAL_TINTS) - tint]
    warmer, greener = strength * np.clip(shifts, -_MOST_HUE_SHIFT, _MOST_HUE_SHIFT)
    gains = np.exp([warmer / 2, greener, -warmer / 2])
    return Correction(0, gains * _brightest(tones) / _brightest(tones * gains))


def _brightest(tones: np.ndarray) -> float:
    return max(*tones[2].tolist(), 1)


def _fade(value: float, limits: tuple[float, float]) -> float:
    """0 as far as the first limit, rising to 1 at the second."""
    start, full = limits
    return min(max((value - start) / (full - start), 0), 1)
