"""A photo at several scales, to scan and to cut patches from."""

import numpy as np
from PIL import Image

from msdnn_mm.faces.warping import Box

WINDOW = 12
_STEP = 0.709
# A level of more pixels is read in parts, so that memory never holds it twice.
_MOST_COPIED = 1920 * 1080


class Level:
    """One copy of a photo.

    Args:
        image: The copy.
        scale: Its pixels to each of the photo's, as (x, y).
    """

    def __init__(self, image: Image.Image, scale: tuple[float, float]) -> None:
        self.image, self.scale = image, scale
        self._is_small = image.width * image.height <= _MOST_COPIED
        self._pixels: np.ndarray | None = None

    def part(self, box: Box) -> np.ndarray:
        """The pixels in a box, as (height, width, 4) uint8 RGBX."""
        left, top, right, bottom = box
        if self._is_small:
            return self._whole()[top:bottom, left:right]
        return _rgbx(self.image.crop(box))

    def pick(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Where each of N lists of rising rows and columns cross, with RGBX packed in a uint32."""
        rows = rows.clip(0, self.image.height - 1)
        columns = columns.clip(0, self.image.width - 1)
        if self._is_small:
            return _picked(self._whole(), rows, columns)
        patches = []
        for down, across in zip(rows, columns, strict=True):
            left, top = int(across[0]), int(down[0])
            part = self.part((left, top, int(across[-1]) + 1, int(down[-1]) + 1))
            patches.append(_picked(part, down - top, across - left))
        return np.stack(patches)

    def _whole(self) -> np.ndarray:
        if self._pixels is None:
            self._pixels = _rgbx(self.image)
        return self._pixels


class Pyramid:
    """Successively smaller copies of a photo.

    Args:
        image: The photo.
        min_face: The side, in pixels, of the face that fills the window at the first scan level.
    """

    def __init__(self, image: Image.Image, min_face: float) -> None:
        self.size = image.size
        scale = WINDOW / min_face
        self._levels = [Level(image, (1, 1))]
        half, half_scale = image, 1.0
        while half.width >= 2 * scale * image.width and min(half.size) >= 2 * WINDOW:
            half, half_scale = half.reduce(2), half_scale / 2
            self._levels.append(Level(half, (half_scale, half_scale)))
        # Halving an odd side rounds up, so the photo may end inside a half's last pixel.
        extent = (0, 0, image.width * half_scale, image.height * half_scale)
        self.scan_levels: list[Level] = []
        while min(image.size) * scale >= WINDOW:
            size = (round(image.width * scale), round(image.height * scale))
            if size == image.size:
                copy = image
            elif len(self.scan_levels) < 2:
                copy = half.resize(size, Image.Resampling.HAMMING, extent)
            else:
                # Two levels up is twice the scale, from where the filter is cheap and even.
                copy = self.scan_levels[-2].image.resize(size, Image.Resampling.HAMMING)
            self.scan_levels.append(Level(copy, (size[0] / image.width, size[1] / image.height)))
            scale *= _STEP
        self._levels += self.scan_levels
        self._box_scales = np.array([level.scale * 2 for level in self._levels])

    def patches(self, boxes: np.ndarray, side: int) -> np.ndarray:
        """Each box as a square of ``side`` pixels, cut from the nearest level."""
        chosen = self._levels_for(boxes[:, 2] - boxes[:, 0], side)
        pixels = b"".join(
            self._levels[index]
            .image.transform((side, side), Image.Transform.EXTENT, box, Image.Resampling.BILINEAR)
            .tobytes()
            for index, box in zip(chosen, (boxes * self._box_scales[chosen]).tolist(), strict=True)
        )
        return np.frombuffer(pixels, np.uint8).reshape(len(boxes), side, side, 3)

    def rough_patches(self, boxes: np.ndarray, side: int) -> np.ndarray:
        """Like :meth:`patches`, but RGBX and without interpolation: quick for many boxes."""
        chosen = self._levels_for(boxes[:, 2] - boxes[:, 0], side)
        boxes = boxes * self._box_scales[chosen]
        steps = (np.arange(side) + 0.5) / side
        places = (boxes[:, :2, None] + (boxes[:, 2:] - boxes[:, :2])[..., None] * steps).astype(int)
        patches = np.empty((len(boxes), side, side), np.uint32)
        for index in set(chosen.tolist()):
            at_level = chosen == index
            patches[at_level] = self._levels[index].pick(places[at_level, 1], places[at_level, 0])
        return patches.view(np.uint8).reshape(len(boxes), side, side, 4)

    def level_for(self, width: float, side: int) -> Level:
        """The smallest level in which ``width`` of the photo's pixels are still about ``side``."""
        return self._levels[self._levels_for(np.array([width]), side)[0]]

    def _levels_for(self, widths: np.ndarray, side: int) -> np.ndarray:
        sizes = widths[:, None] * self._box_scales[:, 0]
        return np.maximum((sizes >= 0.9 * side).sum(axis=1) - 1, 0)


def _rgbx(image: Image.Image) -> np.ndarray:
    pixels = np.frombuffer(image.tobytes("raw", "RGBX"), np.uint8)
    return pixels.reshape(image.height, image.width, 4)


def _picked(pixels: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return pixels.view(np.uint32).take(rows[..., None] * pixels.shape[1] + columns[..., None, :])
