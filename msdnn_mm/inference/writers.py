"""Results as a table, CSV or JSON lines, a photo at a time."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import IO, Any

from msdnn_mm.inference.claims import Evidence
from msdnn_mm.inference.results import Face
from msdnn_mm.utils.errors import shorten
from msdnn_mm.utils.files import printable, write_rows


@dataclass(frozen=True)
class PhotoResult:
    """The faces in one file, and what went wrong with it, if anything did."""

    path: str
    faces: list[Face]
    error: str | None = None


class ResultWriter(ABC):
    """Writes one format.

    Args:
        stream: Where to write.
        at_least: The age whose probability is given.
        evidence: That of the model which gave the results.
    """

    def __init__(self, stream: IO[str], at_least: float, evidence: Evidence) -> None:
        self._stream, self._at_least, self._evidence = stream, at_least, evidence

    def write_header(self) -> None:  # noqa: B027
        """Write what comes before the first result, if the format has any such thing."""

    @abstractmethod
    def write(self, result: PhotoResult) -> None:
        """Write one photo's result."""


class JsonLinesWriter(ResultWriter):
    """A line for each photo."""

    def write(self, result: PhotoResult) -> None:
        faces = [face.to_dict(self._at_least) for face in result.faces]
        line = {"path": result.path, "faces": faces, "error": result.error}
        self._stream.write(json.dumps(line) + "\n")


class CsvWriter(ResultWriter):
    """A row for each face, and one for a photo without any."""

    def write_header(self) -> None:
        box = ["x1", "y1", "x2", "y2"]
        measures = ["age", "low", "high", f"probability_at_least_{self._at_least:g}", "score"]
        model = ["model_age_low", "model_age_high", "note"]
        write_rows(self._stream, [["path", *box, *measures, "error", *model]])

    def write(self, result: PhotoResult) -> None:
        faces = [self._cells(face) for face in result.faces] or [[None] * 9]
        model = [*(self._evidence.age_range or (None, None)), self._evidence.note(self._at_least)]
        write_rows(self._stream, ([result.path, *face, result.error, *model] for face in faces))

    def _cells(self, face: Face) -> list[Any]:
        data = face.to_dict(self._at_least)
        low, high = data["interval"] or (None, None)
        chance = next(iter((data["probability_at_least"] or {}).values()), None)
        return [*data["box"], data["age"], low, high, chance, data["score"]]


class TableWriter(ResultWriter):
    """For reading. A model with a narrow age range repeats it in every row."""

    def write_header(self) -> None:
        if note := self._evidence.note(self._at_least):
            self._stream.write(f"{note}\n")
        self._write_line("age", "interval", f"P({self._at_least:g}+)", "model knows", "box", "path")

    def write(self, result: PhotoResult) -> None:
        path = printable(shorten(result.path) if result.error else result.path)
        for face in result.faces:
            chance = face.probability_at_least(self._at_least)
            self._write_line(
                age=f"{face.age:.1f}",
                interval=_span(face.interval),
                chance="-" if chance is None else f"{chance:.1%}",
                known_ages=_span(face.model_age_range),
                box=" ".join(f"{edge:.0f}" for edge in face.box),
                path=path,
            )
        if not result.faces:
            self._write_line("-", "", "", "", "error" if result.error else "no face", path)

    def _write_line(
        self, age: str, interval: str, chance: str, known_ages: str, box: str, path: str
    ) -> None:
        cells = [f"{age:>5}", f"{interval:>11}", f"{chance:>8}"]
        if self._evidence.range_warning:
            cells.append(f"{known_ages:>11}")
        self._stream.write("  ".join([*cells, f"{box:<22}", path]) + "\n")


def _span(ages: tuple[float, float] | None) -> str:
    return "{:.0f} to {:.0f}".format(*ages) if ages else ""


WRITERS: dict[str, type[ResultWriter]] = {
    "table": TableWriter,
    "csv": CsvWriter,
    "jsonl": JsonLinesWriter,
}
