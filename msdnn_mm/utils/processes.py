"""Child processes that end when their parent does, however it dies."""

import os
import subprocess
import threading
from collections.abc import Sequence
from typing import IO

_TIED = "MSDNN_ENDS_WITH_STDIN"


def run_tied(command: Sequence[str], output: IO[bytes]) -> int:
    """Run one of our commands, and give its exit status.

    Its standard input is a pipe that we never write to. The system closes it when we die.
    """
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=output, stderr=output, env=os.environ | {_TIED: "1"}
    ) as child:
        return child.wait()


def exit_with_parent() -> None:
    """In a process that :func:`run_tied` started, end as soon as that pipe closes."""

    def wait_and_exit(pipe: int) -> None:
        os.read(pipe, 1)
        os._exit(1)

    if os.environ.pop(_TIED, None):
        pipe = os.dup(0)
        with open(os.devnull) as nothing:  # On Windows, a library that probes it would wait too.
            os.dup2(nothing.fileno(), 0)
        threading.Thread(target=wait_and_exit, args=[pipe], daemon=True).start()
