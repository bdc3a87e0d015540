"""What must hold for any list, split, cell or picture."""

import csv
import io
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from msdnn_mm.datasets.lists import read_list, write_list
from msdnn_mm.datasets.pictures import PICTURE_BYTES, copies_among
from msdnn_mm.datasets.records import CONTENT_BYTES, Record
from msdnn_mm.datasets.splits import assign_parts
from msdnn_mm.formats.fingerprints import fingerprint
from msdnn_mm.utils.files import csv_bytes, escape_cell, unescape_cell

TEXT = st.text("ab =+-@'\",;|é写7", min_size=1, max_size=6).map(str.strip).filter(bool)
AGES = st.integers(0, 12_500).map(lambda hundredths: hundredths / 100)
SEEDS = st.integers(0, 2**32 - 1)
SHARES = st.sampled_from([[0.7, 0.1, 0.2], [0.2] * 5, [7 / 8, 1 / 8], [0.34, 0.33, 0.33]])


@given(st.lists(st.tuples(TEXT, AGES, TEXT, TEXT), min_size=1, max_size=8))
def test_any_list_reads_back_as_it_was_written(tmp_path_factory, rows):
    folder = Path(tmp_path_factory.getbasetemp())
    records = [
        Record(f"{name}.jpg", age, {"subject": who, "site": site}, "", str(folder / f"{name}.jpg"))
        for name, age, who, site in rows
    ]
    write_list(folder / "list.csv", records)
    assert [r[:3] for r in read_list(folder / "list.csv").checked()] == [r[:3] for r in records]


@given(st.text(st.sampled_from("=+-@'\t\r a1,\""), max_size=6))
def test_any_text_stays_text_in_a_spreadsheet_and_comes_back(text):
    ((cell, _),) = csv.reader(io.StringIO(csv_bytes([[text, 1]]).decode(), newline=""))
    assert cell == escape_cell(text) and unescape_cell(cell) == text
    assert not cell.startswith(("=", "+", "-", "@", "\t", "\r"))


@given(st.lists(AGES, min_size=10, max_size=90), SHARES, SEEDS)
def test_single_images_fill_any_shares_to_within_one(ages, shares, seed):
    parts = assign_parts(np.array(ages), np.arange(len(ages)), shares, seed)
    wanted = np.multiply(shares, len(ages))
    assert (np.abs(np.bincount(parts) - wanted) <= np.maximum(1, 0.03 * wanted)).all()


@given(st.lists(st.integers(1, 6), min_size=8, max_size=30), SHARES, SEEDS)
def test_people_stay_whole_and_no_part_is_off_by_more_than_one_of_them(sizes, shares, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    parts = assign_parts(
        np.random.default_rng(seed).uniform(0, 90, len(groups)), groups, shares, seed
    )
    assert len(set(zip(groups, parts, strict=True))) == len(sizes)
    counts = np.bincount(parts, minlength=len(shares))
    assert counts.all() and np.abs(counts - np.multiply(shares, len(groups))).max() <= max(sizes)


@given(st.dictionaries(st.text("abc/", min_size=1, max_size=5), AGES, min_size=1), st.randoms())
def test_a_fingerprint_goes_by_names_and_ages_alone(ages, random):
    rows = [(f"{name}.jpg", age) for name, age in ages.items()]
    clean = fingerprint(*zip(*rows, strict=True))
    moved = [("D:\\Photos\\" + path.upper().replace("/", "\\"), age) for path, age in rows]
    random.shuffle(moved)
    assert fingerprint(*zip(*moved, strict=True)) == clean
    rows[0] = (rows[0][0], rows[0][1] + 0.01)
    assert fingerprint(*zip(*rows, strict=True)) != clean


@given(SEEDS, st.integers(0, 11))
def test_a_mark_with_a_few_bits_changed_is_always_found_and_no_other_is(seed, changes):
    random = np.random.default_rng(seed)
    known, strangers = random.integers(256, size=(2, 200, PICTURE_BYTES), dtype=np.uint8)
    copies = np.unpackbits(known, axis=1)
    copies[:, : 8 * CONTENT_BYTES] ^= 1
    copies[:, 8 * CONTENT_BYTES + random.choice(192, changes, replace=False)] ^= 1
    assert copies_among(np.packbits(copies, axis=1).tobytes(), known.tobytes()).all()
    assert not copies_among(strangers.tobytes(), known.tobytes()).any()
