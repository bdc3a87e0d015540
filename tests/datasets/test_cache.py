import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from msdnn_mm import InputError
from msdnn_mm.datasets.cache import ImageCache
from msdnn_mm.datasets.pictures import identify
from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.faces.photos import read_photo

BUILDER = """
import os, sys, itertools, pathlib, numpy
from msdnn_mm.datasets.cache import ImageCache
from msdnn_mm.datasets.pictures import identify
from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.faces.photos import read_photo
calls = itertools.count()
def compute(record):
    if next(calls) == int(sys.argv[2]):
        os.kill(os.getpid(), 9)
    return numpy.asarray(read_photo(record.file)), b"x"
records = [Record("", 1, {}, "", str(p)) for p in sorted(pathlib.Path(sys.argv[1]).glob("*.jpg"))]
cache = ImageCache("test", sys.argv[1], (64, 64, 3), "uint8")
cache.fill(identify(Listing(records)).records, compute)
"""


@pytest.fixture
def records(tmp_path, noise_photos):
    names = [f"{index:03}.jpg" for index in range(400)]
    noise_photos(*names)
    listed = [Record(name, 1, {}, f"row {name}", str(tmp_path / name)) for name in names]
    identify(Listing(listed))
    return listed


def fill(folder, records):
    """Fills the cache, checks every row, and counts the images that had to be computed."""
    cache, computed = ImageCache("test", str(folder), (64, 64, 3), "uint8"), []
    lookup = cache.fill(
        identify(Listing(records)).records,
        lambda record: (computed.append(1) or np.asarray(read_photo(record.file)), b"x"),
    )
    assert np.array_equal(cache.open()[lookup.rows], [read_photo(r.file) for r in records])
    return len(computed)


def build_elsewhere(folder, die_at=-1):
    return subprocess.Popen([sys.executable, "-c", BUILDER, str(folder), str(die_at)])


@pytest.mark.parametrize(("die_at", "left"), [(0, 400), (100, 400), (399, 144)])
def test_a_killed_build_resumes(tmp_path, records, die_at, left):
    assert build_elsewhere(tmp_path, die_at).wait() == -signal.SIGKILL
    assert fill(tmp_path, records) == left


def test_two_builders_share_one_cache(tmp_path, records):
    assert [p.wait() for p in [build_elsewhere(tmp_path), build_elsewhere(tmp_path)]] == [0, 0]
    assert fill(tmp_path, records) == 0
    assert len(ImageCache("test", str(tmp_path), (64, 64, 3), "uint8").open()) == 400


def test_a_full_disk_loses_nothing_finished(tmp_path, records, full_disk):
    free = full_disk(after=1)
    with pytest.raises(InputError, match="No space left"):
        fill(tmp_path, records)
    free()
    assert fill(tmp_path, records) == 144


def test_a_changed_image_is_noticed_even_with_its_old_date(tmp_path, records):
    fill(tmp_path, records)
    status = os.stat(records[0].file)
    read_photo(records[0].file).rotate(90).save(records[0].file)
    os.utime(records[0].file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert fill(tmp_path, records) == 1


def test_a_renamed_image_keeps_its_row(tmp_path, records):
    fill(tmp_path, records)
    moved = (tmp_path / records[0].path).rename(tmp_path / "moved.jpg")
    assert fill(tmp_path, [records[0]._replace(file=str(moved))]) == 0
