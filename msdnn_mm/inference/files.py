"""From files to results, with an annotated copy of each if one is wanted."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

from msdnn_mm.faces.drawing import encode_picture
from msdnn_mm.faces.photos import read_photo
from msdnn_mm.inference.annotation import draw_faces
from msdnn_mm.inference.estimator import FACES_AT_ONCE, AgeEstimator
from msdnn_mm.inference.results import Face
from msdnn_mm.inference.video.drawing import Trails, draw_video
from msdnn_mm.inference.video.reading import Video, is_video
from msdnn_mm.inference.writers import FileResult
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import check_outputs, write_results
from msdnn_mm.utils.parallel import in_groups, ordered_map


@dataclass(frozen=True)
class FilePredictor:
    """A bad file gets a result with an error, and the rest go on.

    Attributes:
        estimator: What ages the faces.
        cropped: Whether each photo is one face crop.
        drawn_at: Gives the path of a file's annotated copy, less the suffix. None draws nothing.
        overwrite: Whether such a copy may replace another.
    """

    estimator: AgeEstimator
    cropped: bool
    drawn_at: Callable[[Path], Path] | None
    overwrite: bool

    def results(self, paths: Iterable[Path]) -> Iterator[FileResult]:
        """Each file's result in order, using every core."""
        # A drawing needs its whole picture kept, so those go one at a time.
        together = FACES_AT_ONCE if self.cropped and not self.drawn_at else 1
        for are_videos, some in groupby(paths, is_video):
            if are_videos:
                yield from map(self._of_video, some)
            else:
                groups = ordered_map(self._of_photos, in_groups(some, together))
                yield from chain.from_iterable(groups)

    def _of_photos(self, paths: list[Path]) -> list[FileResult]:
        """Several crops in one pass of the model, unless one of them needs its own error."""
        if len(paths) > 1:
            with suppress(InputError):
                found = self.estimator.predict(paths, cropped=True)
                return list(map(FileResult, map(str, paths), found))
        return list(map(self._of_photo, paths))

    def _of_photo(self, path: Path) -> FileResult:
        faces: list[Face] = []
        try:
            picture = read_photo(path)
            faces = self.estimator.predict(picture, cropped=self.cropped)
            if self.drawn_at:
                draw_faces(picture, faces, self.estimator.evidence)
                # The whole name is kept, so that a.png and a.jpg stay two pictures.
                target = Path(f"{self.drawn_at(path)}.jpg")
                write_results({target: encode_picture(picture, "JPEG")}, [path], self.overwrite)
        except InputError as error:
            return FileResult(str(path), faces, str(error))
        return FileResult(str(path), faces)

    def _of_video(self, path: Path) -> FileResult:
        tracker, trails = self.estimator.tracker(), Trails()
        target = self.drawn_at and Path(f"{self.drawn_at(path)}.mp4")
        try:
            if self.cropped:
                raise InputError(f"{path} is a video, and --cropped is for photos. Leave it off.")
            video, has_frames = Video(path), False
            for time, people in tracker.follow(video):
                has_frames = True
                trails.add(time, people if target else ())
            if target and has_frames:
                check_outputs([target], [path], self.overwrite)
                draw_video(path, target, tracker.people(), trails, self.estimator.evidence)
        except InputError as error:
            return FileResult(str(path), tracker.people(), str(error), is_video=True)
        return FileResult(str(path), tracker.people(), video.problem, is_video=True)
