"""Results as a table, CSV or JSON lines, a file at a time."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

from msdnn_mm.inference.claims import Evidence
from msdnn_mm.inference.results import Face, Person
from msdnn_mm.utils.errors import shorten
from msdnn_mm.utils.files import printable, write_rows

_OF_A_PERSON = ("id", "first_seen", "last_seen")


@dataclass(frozen=True)
class FileResult:
    """The faces in a photo or the people in a video, and what went wrong, if anything did."""

    path: str | None
    faces: Sequence[Face]
    error: str | None = None
    is_video: bool = False

    def to_dict(self, at_least: float) -> dict[str, Any]:
        """The record that JSONL and the service give."""
        found = [face.to_dict(at_least) for face in self.faces]
        lists = {"faces": [], "people": found} if self.is_video else {"faces": found}
        return {"path": self.path, **lists, "error": self.error}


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
    def write(self, result: FileResult) -> None:
        """Write one file's result."""


class JsonLinesWriter(ResultWriter):
    """A line for each file."""

    def write(self, result: FileResult) -> None:
        self._stream.write(json.dumps(result.to_dict(self._at_least)) + "\n")


class CsvWriter(ResultWriter):
    """A row for each face or person, and one for a file without any."""

    def write_header(self) -> None:
        box = ["x1", "y1", "x2", "y2"]
        measures = ["age", "low", "high", f"probability_at_least_{self._at_least:g}", "score"]
        model = ["model_age_low", "model_age_high", "note"]
        write_rows(self._stream, [["path", *box, *measures, "error", *model, *_OF_A_PERSON]])

    def write(self, result: FileResult) -> None:
        model = [*(self._evidence.age_range or (None, None)), self._evidence.note(self._at_least)]
        for data in [face.to_dict(self._at_least) for face in result.faces] or [{}]:
            box, interval = data.get("box", [None] * 4), data.get("interval") or [None] * 2
            chance = next(iter((data.get("probability_at_least") or {}).values()), None)
            face = [*box, data.get("age"), *interval, chance, data.get("score")]
            person = map(data.get, _OF_A_PERSON)
            write_rows(self._stream, [[result.path, *face, result.error, *model, *person]])


class TableWriter(ResultWriter):
    """For reading. A model with a narrow age range repeats it in every row."""

    def write_header(self) -> None:
        if note := self._evidence.note(self._at_least):
            self._stream.write(f"{note}\n")
        self._write_line("age", "interval", f"P({self._at_least:g}+)", "model knows", "box", "path")

    def write(self, result: FileResult) -> None:
        path = printable(shorten(str(result.path)) if result.error else str(result.path))
        for face in result.faces:
            chance = face.probability_at_least(self._at_least)
            self._write_line(
                age=f"{face.age:.1f}",
                interval=_span(face.interval),
                chance="-" if chance is None else f"{chance:.1%}",
                known_ages=_span(face.model_age_range),
                box=_place(face),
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


def _place(face: Face) -> str:
    if isinstance(face, Person):
        return f"#{face.id}, {face.first_seen:.1f} to {face.last_seen:.1f} s"
    return " ".join(f"{edge:.0f}" for edge in face.box)


def _span(ages: tuple[float, float] | None) -> str:
    return "{:.0f} to {:.0f}".format(*ages) if ages else ""


WRITERS: dict[str, type[ResultWriter]] = {
    "table": TableWriter,
    "csv": CsvWriter,
    "jsonl": JsonLinesWriter,
}
