"""How closely each frame is searched. Nearly all of a search's time goes on the smallest faces."""

from collections.abc import Callable
from typing import TypeAlias

from PIL import Image

from msdnn_mm.inference.video.sightings import Look, Sighting, is_cut, scene_of

# From a frame, and the smallest face to look for or else 0, to its faces.
FindFaces: TypeAlias = Callable[[Image.Image, float], list[Sighting]]

# Every look finds faces of this share of the frame's shorter side,
_ALWAYS_FOUND = 1 / 8
# and of this share of the smallest that is in view.
_SHRINKING = 0.6


def second_of(time: float) -> int:
    """The second that a frame belongs to, however its time was rounded."""
    return int(time + 1e-3)


class Searcher:
    """Searches for faces of all sizes at the start of each second, and after a cut."""

    def __init__(self, find: FindFaces) -> None:
        self._find = find
        self._last: Look | None = None
        self._second, self._min_face = 0, 0.0

    def look(self, image: Image.Image, time: float) -> Look:
        """The faces of the next frame."""
        scene = scene_of(image)
        if not self._last or second_of(time) != self._second or is_cut(self._last.scene, scene):
            self._second, self._min_face = second_of(time), _ALWAYS_FOUND * min(image.size)
            sightings = self._find(image, 0)
        else:
            sightings = self._find(image, self._min_face)
        self._min_face = min([self._min_face, *(_SHRINKING * each.side for each in sightings)])
        self._last = Look(sightings, scene)
        return self._last
