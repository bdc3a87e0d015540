"""One way of looking at a photo's pyramid: turned, and with its light evened or not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from msdnn_mm.faces.contrast import evened_patches, evened_picture, greyed
from msdnn_mm.faces.pyramid import WINDOW, Level, Pyramid
from msdnn_mm.faces.warping import Box, Square

# Scanning takes about 100 bytes a pixel, so a level is scanned in tiles of this side.
TILE = 512
# Windows start every second pixel. A tile reaches one window past each end, to judge its peaks.
STRIDE = 2


@dataclass(frozen=True)
class Tile:
    """Part of a scan level.

    Attributes:
        pixels: (height, width, 4) uint8 RGBX.
        corner: Where it starts in its level, as (x, y).
        scale: The view's pixels to each of the level's, as (x, y).
        own: The rows and columns of windows that belong to no other tile.
    """

    pixels: np.ndarray
    corner: tuple[int, int]
    scale: tuple[float, float]
    own: tuple[slice, slice]


@dataclass(frozen=True)
class View:
    """Positions are those of the turned photo, unless a method says otherwise.

    Args:
        pyramid: The photo.
        turns: Quarter turns, anticlockwise.
        evened: Whether each dark or faint part is given full contrast.
        grey: Whether colour is removed, since a strong cast hides a face.
    """

    pyramid: Pyramid
    turns: int = 0
    evened: bool = False
    grey: bool = False

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self._turned_size(self.pyramid.size)

    def tiles(self, min_face: float = 0) -> Iterator[Tile]:
        """The scan levels that show faces of ``min_face`` pixels or more, in pieces."""
        for level in self.pyramid.scan_levels:
            size = self._turned_size(level.image.size)
            scale = (self.size[0] / size[0], self.size[1] / size[1])
            if WINDOW * scale[0] < min_face:
                continue
            starts = (range(0, side - WINDOW + 2, TILE) for side in size)
            for x, y in product(*starts):
                left, top = max(x - STRIDE, 0), max(y - STRIDE, 0)
                right, bottom = min(x + TILE + WINDOW, size[0]), min(y + TILE + WINDOW, size[1])
                row, column = (y - top) // STRIDE, (x - left) // STRIDE
                own = np.s_[row : row + TILE // STRIDE, column : column + TILE // STRIDE]
                yield Tile(self._cut(level, (left, top, right, bottom)), (left, top), scale, own)

    def patches(self, boxes: np.ndarray, side: int, rough: bool) -> np.ndarray:
        """Each box as a square of ``side`` pixels; see ``Pyramid.rough_patches`` for ``rough``."""
        cut = self.pyramid.rough_patches if rough else self.pyramid.patches
        patches = _turned_pixels(cut(self.boxes_in_photo(boxes), side), self.turns)
        return self._toned(patches, evened_patches)

    def square_patch(self, square: Square, side: int) -> np.ndarray:
        """One of the photo's squares as a (1, side, side, 3) patch."""
        level = self.pyramid.level_for(abs(square.top), side)
        patch = np.asarray(square.moved(0, level.scale[0]).cut(level.image, side))[None]
        return self._toned(patch, evened_patches)

    def points_in_photo(self, points: np.ndarray) -> np.ndarray:
        """This view's (..., 2) points as they lie in the photo."""
        return _turned_back(points, self.size, self.turns)

    def boxes_in_photo(self, boxes: np.ndarray) -> np.ndarray:
        """This view's (N, 4) boxes as they lie in the photo."""
        return _boxes_turned_back(boxes, self.size, self.turns)

    def boxes_from_photo(self, boxes: np.ndarray) -> np.ndarray:
        """The photo's (N, 4) boxes as they lie in this view."""
        return _boxes_turned_back(boxes, self.pyramid.size, -self.turns % 4)

    def _turned_size(self, size: tuple[int, int]) -> tuple[int, int]:
        return (size[1], size[0]) if self.turns % 2 else size

    def _cut(self, level: Level, box: Box) -> np.ndarray:
        if self.turns:
            size = self._turned_size(level.image.size)
            box = _boxes_turned_back(np.array([box]), size, self.turns)[0].tolist()
        return _turned_pixels(self._toned(level.part(box), evened_picture), self.turns)

    def _toned(self, pixels: np.ndarray, even: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        if self.grey:
            pixels = greyed(pixels)
        return even(pixels) if self.evened else pixels


def _turned_pixels(pixels: np.ndarray, turns: int) -> np.ndarray:
    """(..., height, width, channels) pixels, turned anticlockwise."""
    return np.ascontiguousarray(np.rot90(pixels, turns, axes=(-3, -2)) if turns else pixels)


def _turned_back(points: np.ndarray, size: tuple[int, int], turns: int) -> np.ndarray:
    """Where points go when their picture, of ``size``, is turned clockwise."""
    width, height = size
    for _ in range(turns):
        points = np.stack([height - points[..., 1], points[..., 0]], axis=-1)
        width, height = height, width
    return points


def _boxes_turned_back(boxes: np.ndarray, size: tuple[int, int], turns: int) -> np.ndarray:
    if not turns:
        return boxes
    corners = _turned_back(boxes.reshape(-1, 2, 2), size, turns)
    return np.sort(corners, axis=1).reshape(-1, 4)
