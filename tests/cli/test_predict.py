import csv
import json
import signal
import subprocess
import sys

import pytest
from PIL import Image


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
    free = full_disk()
    assert msdnn(*command)[0] == 2
    assert (tmp_path / "ages.csv").read_text() == "old"
    free()
    assert msdnn(*command)[0] == 0
    assert len((tmp_path / "ages.csv").read_text().splitlines()) == 4
