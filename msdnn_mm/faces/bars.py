"""Finding the bars, borders and frames that lie beside a face."""

import numpy as np
from PIL import Image

from msdnn_mm.faces.warping import Box

# In grey levels: how far a bar's pixels may differ, which leaves room for JPEG's ringing.
_FLAT = 10
# That allowance shrinks for a face whose highlights are below this.
_WELL_LIT = 150
# The picture's edge is smeared over about this many lines, which go with the bar.
_SMEAR = 2
# A bar ends in a straight step along this share of the face. A plain backdrop does not.
_STRAIGHT = 0.6


def inside_bars(image: Image.Image, face: Box) -> Box:
    """The part of a picture round ``face`` that ends at the nearest bar on each side.

    Whatever lies beyond a bar, such as a screenshot's text, is outside too.
    """
    grey = np.asarray(image.convert("L"))
    left, top, right, bottom = face
    # Everything in a dark photo is nearly flat.
    highlights = int(grey[top:bottom, left:right].max())
    tolerance = max(_FLAT * min(highlights / _WELL_LIT, 1), 1)
    box = (0, 0, *image.size)
    # A bar of one colour may end at a bar of another, and is flat only once that is gone.
    while True:
        flat_rows = _spreads(grey[:, box[0] : box[2]].T) <= tolerance
        flat_columns = _spreads(grey[box[1] : box[3]]) <= tolerance
        if not flat_rows.any() and not flat_columns.any():
            return box
        pixels = np.asarray(image)
        rows, columns = pixels[:, left:right], pixels[top:bottom].swapaxes(0, 1)
        start_x, end_x = _between_bars(columns, flat_columns, (left, right), tolerance)
        start_y, end_y = _between_bars(rows, flat_rows, (top, bottom), tolerance)
        inner = max(box[0], start_x), max(box[1], start_y), min(box[2], end_x), min(box[3], end_y)
        if inner == box:
            return box
        box = inner


def _spreads(columns: np.ndarray) -> np.ndarray:
    # Every fourth pixel tells as much, and numpy is quickest along a contiguous first axis.
    return np.ptp(np.ascontiguousarray(columns[::4]), axis=0)


def _between_bars(
    lines: np.ndarray, flat: np.ndarray, face: tuple[int, int], tolerance: float
) -> tuple[int, int]:
    """The range of rows or columns round a face's that holds no bar."""
    before = _bar_end(lines, flat[: face[0]], tolerance)
    after = _bar_end(lines[::-1], flat[face[1] :][::-1], tolerance)
    return before, len(lines) - after


def _bar_end(lines: np.ndarray, flat: np.ndarray, tolerance: float) -> int:
    """The first line past the last bar among the lines that ``flat`` covers, or 0."""
    candidates = np.flatnonzero(flat[1:-_SMEAR]) + 1
    if not len(candidates):
        return 0
    bars, reach = lines[candidates].astype(np.int16), _SMEAR + 1
    step = np.abs(bars - lines[candidates + reach]).max(axis=2)
    # A smooth gradient changes as much before a line as after it.
    slope = np.abs(bars - lines[np.maximum(candidates - reach, 0)]).max(axis=2)
    ends = candidates[(step > tolerance + 2 * slope).mean(axis=1) >= _STRAIGHT]
    return int(ends[-1]) + reach if len(ends) else 0
