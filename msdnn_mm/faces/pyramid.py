"""A photo at several scales, to scan and to cut patches from."""

import numpy as np
from PIL import Image

WINDOW = 12
_STEP = 0.709


class Pyramid:
    """Successively smaller copies of a photo.

    Args:
        image: The photo.
        min_face: The side, in pixels, of the face that fills the window at the first scan level.
    """

    def __init__(self, image: Image.Image, min_face: float) -> None:
        self.size = image.size
        scale = WINDOW / min_face
        halves = [image]
        while halves[-1].width >= 2 * scale * image.width and min(halves[-1].size) >= 2 * WINDOW:
            halves.append(halves[-1].reduce(2))
        # Halving an odd side rounds up, so the photo may end inside a half's last pixel.
        extents = [np.divide(image.size, 2**index) for index in range(len(halves))]
        self.scan_levels: list[Image.Image] = []
        while min(image.size) * scale >= WINDOW:
            # Two levels up is half the scale, where a box filter is cheap and even.
            is_early = len(self.scan_levels) < 2
            source = halves[-1] if is_early else self.scan_levels[-2]
            box = (0, 0, extents[-1][0], extents[-1][1]) if is_early else None
            size = (round(image.width * scale), round(image.height * scale))
            self.scan_levels.append(source.resize(size, Image.Resampling.HAMMING, box))
            scale *= _STEP
        self._levels = halves + self.scan_levels
        self._scales = np.tile(extents + [level.size for level in self.scan_levels], 2) / (
            image.size * 2
        )

    def patches(self, boxes: np.ndarray, side: int) -> np.ndarray:
        """Each box as a square of ``side`` pixels, cut from the nearest level."""
        chosen = self._levels_for(boxes, side)
        pixels = b"".join(
            self._levels[level]
            .transform((side, side), Image.Transform.EXTENT, box, Image.Resampling.BILINEAR)
            .tobytes()
            for level, box in zip(chosen, (boxes * self._scales[chosen]).tolist(), strict=True)
        )
        return np.frombuffer(pixels, np.uint8).reshape(len(boxes), side, side, 3)

    def rough_patches(self, boxes: np.ndarray, side: int) -> np.ndarray:
        """Like :meth:`patches`, but RGBX and without interpolation: quick for many boxes."""
        chosen = self._levels_for(boxes, side)
        boxes = boxes * self._scales[chosen]
        steps = (np.arange(side) + 0.5) / side
        places = (boxes[:, :2, None] + (boxes[:, 2:] - boxes[:, :2])[..., None] * steps).astype(int)
        patches = np.empty((len(boxes), side, side), np.uint32)
        for index in set(chosen.tolist()):
            level, at_level = self._levels[index], chosen == index
            pixels = np.frombuffer(level.tobytes("raw", "RGBX"), np.uint32)
            columns = places[at_level, 0].clip(0, level.width - 1)
            rows = places[at_level, 1].clip(0, level.height - 1)
            patches[at_level] = pixels.take(rows[:, :, None] * level.width + columns[:, None])
        return patches.view(np.uint8).reshape(len(boxes), side, side, 4)

    def _levels_for(self, boxes: np.ndarray, side: int) -> np.ndarray:
        """The smallest level in which each box is still about ``side`` pixels."""
        sizes = (boxes[:, 2:3] - boxes[:, :1]) * self._scales[:, 0]
        return np.maximum((sizes >= 0.9 * side).sum(axis=1) - 1, 0)
