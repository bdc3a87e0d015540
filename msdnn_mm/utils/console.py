"""Standard output and error that may lose their reader, as they do before ``| head``."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

# A closed pipe, the same on Windows, and a closed terminal.
_READER_GONE = (errno.EPIPE, errno.EINVAL, errno.EIO)


class _TolerantStream:
    """A text stream that discards what is written once its reader has gone."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.reader_gone = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError as error:
            self._discard_from_now_on(error)
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            self._discard_from_now_on(error)

    def _discard_from_now_on(self, error: OSError) -> None:
        if error.errno not in _READER_GONE:
            raise error
        self.reader_gone = True
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def tolerant_console() -> Iterator[None]:
    """Within it, a closed standard output or error does not stop the work."""
    # Opening these also keeps an output file from being given a closed stream's descriptor.
    output = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    errors = sys.stderr or open(os.devnull, "w", errors="backslashreplace")  # noqa: SIM115
    if isinstance(output, io.TextIOWrapper):  # A console may lack a file name's letters.
        output.reconfigure(errors="backslashreplace")
    with redirect_stdout(_TolerantStream(output)), redirect_stderr(_TolerantStream(errors)):
        try:
            yield
        finally:
            sys.stdout.flush()
            sys.stderr.flush()


def output_reader_gone() -> bool:
    """Whether standard output is being discarded by :func:`tolerant_console`."""
    return getattr(sys.stdout, "reader_gone", False)
