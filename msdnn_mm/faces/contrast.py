"""Full contrast for the detector's networks, which miss dark and faint faces.

Only the detector sees these pixels. ``lighting.py`` corrects the crop that is aged.
"""

import numpy as np
from PIL import Image

# A part whose brightest and darkest pixels are this far apart is left as it is.
_FULL_RANGE = 160
# More would turn the noise of a blank wall into shapes.
_MOST_GAIN = 8
_BLOCK = 6


def is_faint(picture: Image.Image) -> bool:
    """Whether a picture, best a small copy, is dark or washed out."""
    lows, highs = zip(*picture.getextrema(), strict=True)
    return max(highs) - min(lows) < _FULL_RANGE / 2


def evened_patches(patches: np.ndarray) -> np.ndarray:
    """(N, side, side, RGB or RGBX) patches, each stretched by the range of its middle."""
    margin = patches.shape[1] // 5
    middles = patches[:, margin:-margin, margin:-margin, :3].reshape(len(patches), -1)
    gain, offset = _stretch(middles.min(axis=1), middles.max(axis=1))
    return _as_bytes(patches * gain[:, None, None, None] + offset[:, None, None, None])


def evened_picture(pixels: np.ndarray) -> np.ndarray:
    """RGBX pixels, each stretched by the range within about one scanning window."""
    low, high = (_extreme_nearby(pixels, extreme) for extreme in (np.minimum, np.maximum))
    gain, offset = (
        np.asarray(Image.fromarray(blocks).resize(pixels.shape[1::-1], Image.Resampling.BILINEAR))
        for blocks in _stretch(low, high)
    )
    return _as_bytes(pixels * gain[..., None] + offset[..., None])


def greyed(pixels: np.ndarray) -> np.ndarray:
    """(..., RGB or RGBX) pixels without their colour."""
    grey = (pixels[..., 0].astype(np.uint16) + pixels[..., 1] + pixels[..., 2]) // 3
    return grey.astype(np.uint8)[..., None].repeat(pixels.shape[-1], axis=-1)


def _extreme_nearby(pixels: np.ndarray, extreme: np.ufunc) -> np.ndarray:
    """For each block, the extreme of every channel in it and in the eight blocks round it."""
    values = extreme(extreme(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    for _ in ("down", "across"):
        own = extreme.reduceat(values, np.arange(0, len(values), _BLOCK))
        padded = np.concatenate([own[:1], own, own[-1:]])
        values = extreme(extreme(padded[:-2], padded[2:]), own).T
    return values


def _stretch(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gain and offset that widen a range, and move its dark end towards black."""
    low = low.astype(np.float32)
    gain = (_FULL_RANGE / np.maximum(high - low, 1)).clip(1, _MOST_GAIN)
    return gain, low / gain - low * gain


def _as_bytes(values: np.ndarray) -> np.ndarray:
    return values.clip(0, 255, out=values).astype(np.uint8)
