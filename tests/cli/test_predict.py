import csv
import json
import ntpath
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest
from PIL import Image

from msdnn_mm import AgeEstimator
from msdnn_mm.cli import predict

PREDICT = [sys.executable, "-m", "msdnn_mm", "predict"]


@pytest.fixture
def photos(tmp_path, hopper, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "=in/sub").mkdir(parents=True)
    hopper.save("=in/a.JPG")
    hopper.save("=in/sub/a.JPG")
    Image.new("RGB", (99, 99)).save("=in/empty.png")
    return tmp_path / "=in"


def test_one_bad_file_is_reported_and_the_rest_go_on(photos, msdnn):
    (photos / "bad.jpg").write_text("text")
    status, out, errors = msdnn("predict", "=in", "missing.jpg", "--format", "jsonl")
    lines = [json.loads(line) for line in out.splitlines()]
    assert [(len(line["faces"]), bool(line["error"])) for line in lines] == [
        (1, False),
        (0, True),
        (0, False),
        (1, False),
        (0, True),
    ]
    assert {"box", "age", "interval", "landmarks", "score"} < lines[0]["faces"][0].keys()
    assert status == 1 and "bad.jpg" in errors and "2 of 5" in errors


def test_the_json_holds_what_to_dict_gives(photos, msdnn):
    out = msdnn("predict", "=in/a.JPG", "--format", "jsonl", "--at-least", 65)[1]
    assert json.loads(out)["faces"] == [AgeEstimator().predict("=in/a.JPG")[0].to_dict(65)]


def test_the_shipped_models_table_has_no_caveats(photos, msdnn):
    _, out, errors = msdnn("predict", "=in/a.JPG")
    header, _ = out.splitlines()
    assert header.split() == ["age", "interval", "P(18+)", "box", "path"] and not errors


@pytest.mark.parametrize("flag", ["--model", "--level", "--out", "--device", "--"])
def test_the_command_does_not_repeat_a_huge_argument(photos, msdnn, flag):
    status, out, errors = msdnn("predict", "=in/a.JPG", flag, "x" * 50_000)
    assert status in (1, 2) and 0 < len(out + errors) < 1500


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("redirection", ["", "2>&1", "2>&-", ">&- 2>&-"])
def test_files_are_finished_when_nobody_reads_the_screen(
    photos, tmp_path, closed_pipe, redirection, unbuffered
):
    (photos / "bad.jpg").write_text("text")
    command = [*PREDICT, "=in", "--out", "ages.csv", "--draw", "drawn"]
    done = subprocess.run(
        ["sh", "-c", f'exec "$@" {redirection}', "sh", *command],
        stdout=closed_pipe,
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
    )
    assert done.returncode == 1 and b"Broken" not in done.stderr  # 1 is for the bad file.
    assert len((tmp_path / "ages.csv").read_text().splitlines()) == 5
    assert len(list((tmp_path / "drawn").rglob("*.jpg"))) == 3


def test_with_no_file_to_write_it_stops_when_nobody_reads(photos, closed_pipe):
    done = subprocess.run(
        [*PREDICT, "=in", "missing.jpg"],
        stdout=closed_pipe,
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
    )
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("flags", [["--out", "out/ages.csv"], ["--draw", "out"]])
def test_termination_while_writing_leaves_no_partial_file(photos, tmp_path, number, flags):
    code = (
        f"import os, signal, time; signal.signal({number:d}, signal.SIG_DFL)\n"
        f"os.fsync = lambda _: (os.kill(os.getpid(), {number:d}), time.sleep(20))\n"
        "import msdnn_mm.__main__"
    )
    done = subprocess.run([sys.executable, "-c", code, "predict", "=in/a.JPG", *flags])
    assert done.returncode == -number and not list((tmp_path / "out").iterdir())


def test_a_kill_in_the_middle_of_a_run_leaves_nothing(photos, tmp_path):
    command = [*PREDICT, *["=in"] * 500, "--out", "out/ages.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
        assert running.stdout.readline()
        running.kill()
    assert not list((tmp_path / "out").iterdir())


def test_csv_and_drawings(photos, msdnn, tmp_path):
    status, out, _ = msdnn("predict", "=in", "--out", "ages.csv", "--draw", photos / "drawn")
    rows = list(csv.DictReader((tmp_path / "ages.csv").read_text().splitlines()))
    assert [(row["path"], bool(row["age"])) for row in rows] == [
        ("'=in/a.JPG", True),
        ("'=in/empty.png", False),
        ("'=in/sub/a.JPG", True),
    ]
    assert status == 0 and "no face" in out
    assert len(list((photos / "drawn").rglob("*.jpg"))) == 3


def test_inputs_and_earlier_results_are_safe(photos, msdnn, tmp_path):
    (tmp_path / "ages.csv").write_text("old")
    for flags in (
        ["--out", "ages.csv"],
        ["--out", "=in/a.JPG", "--overwrite"],
        ["--draw", "=in", "--overwrite"],
    ):
        assert msdnn("predict", "=in", *flags)[0] == 2
    assert (tmp_path / "ages.csv").read_text() == "old"


def test_a_kill_or_a_full_disk_leaves_the_old_result(photos, msdnn, tmp_path, full_disk):
    (tmp_path / "ages.csv").write_text("old")
    command = ["predict", "=in", "--out", "ages.csv", "--overwrite"]
    code = "import os; os.fsync = lambda _: os.kill(os.getpid(), 9); import msdnn_mm.__main__"
    assert subprocess.run([sys.executable, "-c", code, *command]).returncode == -signal.SIGKILL
    assert list(tmp_path.glob(".*.partial"))
    free = full_disk()
    assert msdnn(*command)[0] == 2
    assert (tmp_path / "ages.csv").read_text() == "old"
    free()
    assert msdnn(*command)[0] == 0
    assert not list(tmp_path.glob(".*.partial"))
    assert len((tmp_path / "ages.csv").read_text().splitlines()) == 4


def test_photos_on_two_drives_are_drawn_into_a_folder_for_each(monkeypatch):
    monkeypatch.setattr(predict, "os", SimpleNamespace(path=ntpath))
    steps = [predict._steps_to(path) for path in (r"C:\me\a.jpg", r"D:\me\a.jpg", r"\\nas\x\a.jpg")]
    assert steps == [["C_", "me", "a.jpg"], ["D_", "me", "a.jpg"], ["__nas_x", "a.jpg"]]
