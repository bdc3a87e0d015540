"""Removing the sensor noise that brightening brings out, which a model would read as skin."""

import numpy as np
from PIL import Image

_HARMLESS_GAIN = 1.5
_BLOCK = 8
_DCT = np.cos(np.pi * np.outer(np.arange(_BLOCK), np.arange(_BLOCK) + 0.5) / _BLOCK)
_DCT = (_DCT / np.linalg.norm(_DCT, axis=1, keepdims=True)).astype(np.float32)
# Brightness and two colour differences, which hold little detail and so can be cleaned harder.
_OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]])
_OPPONENT = (_OPPONENT / np.linalg.norm(_OPPONENT, axis=1, keepdims=True)).astype(np.float32)
# For each of those, the strength at which a frequency is halved, in deviations of the noise.
_THRESHOLDS = np.array([2.2, 5, 5], np.float32)


def denoised(image: Image.Image, gain: float) -> Image.Image:
    """A picture that was amplified by ``gain``, with about the noise it had before that."""
    if gain <= _HARMLESS_GAIN or min(image.size) < _BLOCK:
        return image
    planes = (np.asarray(image, np.float32) @ _OPPONENT.T).transpose(2, 0, 1)
    noise = _noise_level(planes[0]) * (1 - _HARMLESS_GAIN / gain)
    thresholds = (noise * _THRESHOLDS)[:, None, None, None, None]
    shifts = range(0, _BLOCK, 2)
    cleaned = np.mean([_shrunk(planes, shift, thresholds) for shift in shifts], axis=0)
    pixels = cleaned.transpose(1, 2, 0) @ _OPPONENT
    return Image.fromarray(pixels.clip(0, 255).round().astype(np.uint8))


def _noise_level(plane: np.ndarray) -> float:
    """The deviation of white noise, from the finest diagonal detail, where a face has little."""
    detail = np.diff(np.diff(plane, axis=0), axis=1) / 2
    return float(np.median(np.abs(detail))) / 0.6745


def _shrunk(planes: np.ndarray, shift: int, thresholds: np.ndarray) -> np.ndarray:
    """Planes with their weak frequencies damped, in blocks that start ``shift`` pixels early."""
    _, height, width = planes.shape
    margins = [(shift, -(side + shift) % _BLOCK) for side in (height, width)]
    padded = np.pad(planes, [(0, 0), *margins], "symmetric")
    blocks = padded.reshape(3, -1, _BLOCK, padded.shape[2] // _BLOCK, _BLOCK).swapaxes(2, 3)
    spectrum = _DCT @ blocks @ _DCT.T
    power = spectrum**2
    kept = power / (power + thresholds**2 + 1e-6)
    kept[..., 0, 0] = 1
    restored = (_DCT.T @ (spectrum * kept) @ _DCT).swapaxes(2, 3).reshape(padded.shape)
    return restored[:, shift : shift + height, shift : shift + width]
