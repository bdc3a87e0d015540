"""A run's folder: its lock, and the names and order of its files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from msdnn_mm.utils.errors import InputError

PREDICTIONS = "predictions"
# Long enough for a run that was just stopped to let go.
_LOCK_WAIT_SECONDS = 3


@dataclass(frozen=True)
class WorkDir:
    """The folder of one training run."""

    path: Path

    @property
    def lists(self) -> Path:
        """Where the run keeps the lists that it trained on."""
        return self.path / "lists"

    @property
    def predictions(self) -> Path:
        return self.path / PREDICTIONS

    def epoch_file(self, epoch: int) -> Path:
        return self.path / f"epoch_{epoch}.pth"

    def best_file(self, metric: str, epoch: int) -> Path:
        return self.path / f"best_{metric.replace('/', '_')}_epoch_{epoch}.pth"

    def epoch_files(self) -> list[Path]:
        """The checkpoints to resume from, newest first."""
        return self._newest_first("epoch_*.pth") or self._newest_first("iter_*.pth")

    def best_files(self) -> list[Path]:
        """The best checkpoint, then any earlier best that a killed run left."""
        return self._newest_first("best_*.pth")

    def checkpoints(self) -> list[Path]:
        """All checkpoints. The first is the one that the folder stands for."""
        return self.best_files() + self.epoch_files()

    def validation_curve(self) -> list[tuple[int, float]]:
        """Each epoch's logged validation MAE. A resumed run's replace those from before."""
        curve = {}
        for log in sorted(self.path.glob("*/vis_data/scalars.json")):
            for line in log.read_bytes().splitlines():
                with suppress(ValueError, KeyError):  # A kill may have cut the last line short.
                    row = json.loads(line)
                    curve[row["step"]] = round(row["age/mae"], 4)
        return sorted(curve.items())

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out. The system lets go of the lock however this process ends."""
        from filelock import FileLock, Timeout  # A prediction-only install does not train.

        try:
            held = FileLock(self.path / "train.lock").acquire(_LOCK_WAIT_SECONDS)
        except Timeout:
            raise InputError(
                f"Another run is training in {self.path}. Stop it, or choose another --work-dir."
            ) from None
        with held:
            yield

    def _newest_first(self, pattern: str) -> list[Path]:
        return sorted(self.path.glob(pattern), key=lambda p: (len(p.name), p.name), reverse=True)
