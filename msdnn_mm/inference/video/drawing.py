"""An annotated copy of a video, in which each person keeps one label."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from msdnn_mm.inference.annotation import draw_faces
from msdnn_mm.inference.claims import Evidence
from msdnn_mm.inference.results import Person
from msdnn_mm.inference.video.reading import Frame, Video
from msdnn_mm.utils.errors import import_extra
from msdnn_mm.utils.files import atomic_open
from msdnn_mm.utils.parallel import ordered_map

_TICKS_A_SECOND = 90_000
# A box is carried across a gap between sightings of up to this many seconds.
_LONGEST_GAP = 0.7


class Trails:
    """Where each person was at each sighting, in 40 bytes for each."""

    def __init__(self) -> None:
        self._times: dict[int, array[float]] = defaultdict(lambda: array("d"))
        self._edges: dict[int, array[float]] = defaultdict(lambda: array("d"))

    def add(self, time: float, people: Sequence[Person]) -> None:
        for person in people:
            self._times[person.id].append(time)
            self._edges[person.id].extend(person.box)

    def placed(self, people: Sequence[Person], time: float) -> Iterator[Person]:
        """Those who are in view at a time, each with the box between two of their sightings."""
        for person in people:
            times = self._times[person.id]
            if not times[0] <= time <= times[-1]:
                continue
            before = bisect_right(times, time) - 1
            after = before + (times[before] < time)
            if (gap := times[after] - times[before]) <= _LONGEST_GAP:
                first, second = (self._edges[person.id][4 * i : 4 * i + 4] for i in (before, after))
                share = (time - times[before]) / gap if gap else 0
                yield replace(person, box=tuple(first + share * np.subtract(second, first)))


def draw_video(
    source: Path, target: Path, people: Sequence[Person], trails: Trails, evidence: Evidence
) -> None:
    """Write upright H.264 in MP4 with the same frame times, and no sound or metadata."""
    av = import_extra("av", "video")
    tick = Fraction(1, _TICKS_A_SECOND)

    def annotated(frame: Frame) -> "av.VideoFrame":  # type: ignore[name-defined]
        picture = frame.picture()
        draw_faces(picture, list(trails.placed(people, frame.time)), evidence)
        even = picture.crop((0, 0, picture.width // 2 * 2, picture.height // 2 * 2))
        drawn = av.VideoFrame.from_ndarray(np.asarray(even)).reformat(
            format="yuv420p", dst_colorspace="ITU709", threads=1
        )
        drawn.pts, drawn.time_base = round(frame.time * _TICKS_A_SECOND), tick
        return drawn

    with atomic_open(target, "wb") as file, av.open(file, "w", "mp4") as container:
        stream = None
        for drawn in ordered_map(annotated, Video(source)):
            if stream is None:
                settings = {"preset": "superfast", "crf": "21", "colorspace": "bt709"}
                stream = container.add_stream("h264", options=settings)
                codec = stream.codec_context
                codec.width, codec.height, codec.time_base = drawn.width, drawn.height, tick
            container.mux(stream.encode(drawn))
        container.mux(stream.encode() if stream else [])
