"""A video file as upright frames, through PyAV."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from msdnn_mm.utils.errors import InputError, import_extra, shorten

if TYPE_CHECKING:
    import av

SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "3gp avi flv m2ts m4v mkv mov mp4 mpeg mpg mts ogv ts webm wmv".split()  # noqa: SIM905
)
MAX_PIXELS = 40_000_000
# FFmpeg's other formats include playlists, which make it open the files and URLs that they name.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,flv,asf,ogg"}
# Seconds by which a whole file's last frame may fall short of the length that it declares.
_SHORTFALL = 0.5
_USUAL_RATE = 25


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


@dataclass(frozen=True)
class Frame:
    """A decoded frame, its seconds from the first, and a pixel's width over its height."""

    decoded: "av.VideoFrame"
    time: float
    pixel_aspect: Fraction

    def picture(self) -> Image.Image:
        """As a player shows it. This costs more than decoding, so it is done only when asked."""
        width = round(self.decoded.width * self.pixel_aspect)
        plane = self.decoded.reformat(width, format="rgb0", threads=1).planes[0]
        size = (plane.width, plane.height)
        image = Image.frombytes("RGB", size, plane, "raw", "RGBX", plane.line_size)  # type: ignore[arg-type]
        turns = round(self.decoded.rotation / 90) % 4
        return image.rotate(90 * turns, expand=True) if turns else image


class Video:
    """Iterate over it for its frames, in the order of their times.

    Attributes:
        problem: After that, what kept any of it from being read. None if nothing did.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"A video is the path of a file, not {type(path)}.")
        self._av = import_extra("av", "video")
        self._path, self._name = path, shorten(os.fsdecode(path))
        self.problem: str | None = None

    def __iter__(self) -> Iterator[Frame]:
        last, reason = None, None
        try:
            # Given a name, FFmpeg would take it for a URL if it looked like one.
            with open(self._path, "rb") as file, self._av.open(file, options=_OPTIONS) as container:
                for last in self._frames(container):
                    yield last
        except (self._av.FFmpegError, OSError) as error:
            reason = error.strerror
        except InputError as error:
            reason = str(error)
        if last is None:
            reason = reason or "it has no frames"
            self.problem = (
                f"{self._name} cannot be read as a video ({reason}). Check or replace it."
            )
        elif reason:
            self.problem = (
                f"{self._name} is cut short or damaged ({reason}). The results are for what could "
                f"be read, up to {last.time:.1f} s. Copy or record it again."
            )

    def _frames(self, container: "av.container.InputContainer") -> Iterator[Frame]:
        if not (stream := container.streams.best("video")):
            raise InputError("it has no picture")
        assert isinstance(stream, self._av.VideoStream)
        if (codec := stream.codec_context) is None:
            raise InputError("its codec is unknown")
        if codec.width * codec.height > MAX_PIXELS:
            raise InputError(f"its frames are over {MAX_PIXELS // 10**6} megapixels")
        codec.thread_type = "AUTO"
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        step = 1 / float(stream.guessed_rate or _USUAL_RATE)
        time, offset, reached, damaged = -step, None, 0.0, 0
        for packet in container.demux():
            if packet.pts is not None and packet.time_base:
                end = (packet.pts + (packet.duration or 0)) * packet.time_base
                reached = max(reached, float(end))
            if packet.stream_index != stream.index:
                continue
            try:
                frames = stream.decode(packet)
            except self._av.InvalidDataError:  # The frames after a damaged one may be whole.
                frames, damaged = [], damaged + 1
            for frame in frames:
                damaged += frame.is_corrupt
                stamp = frame.time
                # Times start at 0, and go on rising where a recording's clock was reset.
                if stamp is not None and (offset is None or stamp + offset <= time):
                    offset = time + step - stamp
                time = time + step if stamp is None else stamp + offset
                yield Frame(frame, time, stream.sample_aspect_ratio or Fraction(1))
        declared = (container.duration or 0) / self._av.time_base
        if reached and reached < declared - _SHORTFALL:
            raise InputError(f"it should last {declared:.1f} s")
        if damaged:
            raise InputError(f"{damaged} of its frames are broken")


def sampled(video: Video, per_second: float) -> Iterator[Frame]:
    """The first frame in each stretch of time, and the very last."""
    stretch, skipped = -1, None
    for frame in video:
        skipped = frame
        if (own := int(frame.time * per_second + 1e-3)) > stretch:
            stretch, skipped = own, None
            yield frame
    if skipped:
        yield skipped
