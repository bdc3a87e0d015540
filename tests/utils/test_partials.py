import errno
import fcntl
import os
import signal
import subprocess
import sys

import pytest

from msdnn_mm.utils import partials
from msdnn_mm.utils.files import write_file

# Stops with its file written and closed, but not yet renamed.
WRITER = """
import pathlib, sys
from msdnn_mm.utils.files import write_file

real = pathlib.Path.replace
pathlib.Path.replace = lambda *paths: (print(flush=True), input(), real(*paths))
write_file(pathlib.Path(sys.argv[1]), "theirs")
"""


def paused_writer(path):
    command = [sys.executable, "-c", WRITER, path]
    writer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert writer.stdout.readline()
    return writer


def test_the_next_writer_removes_a_dead_writers_file_but_not_a_live_ones(tmp_path):
    with paused_writer(tmp_path / "live") as live:
        with paused_writer(tmp_path / "dead") as dead:
            dead.kill()
        (tmp_path / ".notes.partial").write_text("not ours")
        assert len(list(tmp_path.iterdir())) == 3
        write_file(tmp_path / "next", "ours")
        live.communicate(b"\n")
    assert sorted(os.listdir(tmp_path)) == [".notes.partial", "live", "next"]
    assert (tmp_path / "live").read_text() == "theirs"


def test_a_folder_is_listed_once_for_many_files_and_again_later(tmp_path, monkeypatch):
    listed, real = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or real(folder))
    for now in (0, 61):
        monkeypatch.setattr(partials.time, "monotonic", lambda now=now: now)
        for index in range(5):
            write_file(tmp_path / str(index), "text")
    assert listed == [tmp_path, tmp_path]


def test_a_writer_starts_again_if_its_file_is_swept_before_it_is_locked(tmp_path, monkeypatch):
    real = fcntl.flock

    def sweep_first(file, operation):
        monkeypatch.setattr(fcntl, "flock", real)
        os.unlink(file.name)

    monkeypatch.setattr(fcntl, "flock", sweep_first)
    write_file(tmp_path / "out", "text")
    assert (tmp_path / "out").read_text() == "text"


def test_a_file_system_without_locks_is_written_to_and_not_swept(tmp_path, monkeypatch):
    def refuse(file, operation):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    (tmp_path / ".other.0123abcd.partial").touch()
    write_file(tmp_path / "out", "text")
    assert sorted(os.listdir(tmp_path)) == [".other.0123abcd.partial", "out"]


def test_a_name_near_the_longest_allowed_can_be_written(tmp_path):
    write_file(tmp_path / ("写" * 84), "text")
    assert os.listdir(tmp_path) == ["写" * 84]


@pytest.mark.parametrize("handler", [signal.SIG_IGN, signal.SIG_DFL])
def test_an_ignored_hangup_stays_ignored_and_handlers_are_restored(handler):
    earlier = signal.signal(signal.SIGHUP, handler)
    with partials.removing_partials_on_termination():
        during = signal.getsignal(signal.SIGHUP)
    assert signal.signal(signal.SIGHUP, earlier) == handler
    assert (during == handler) == (handler == signal.SIG_IGN)
