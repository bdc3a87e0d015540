import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy.stats import ks_2samp

from msdnn_mm import InputError
from msdnn_mm.datasets.locate import read_located
from msdnn_mm.datasets.pictures import copies_among, identify
from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.datasets.repeats import find_repeats, linked_groups, matching_pairs
from msdnn_mm.datasets.sets import FGNETSource
from msdnn_mm.datasets.source import SPLITS
from msdnn_mm.datasets.splits import assign_parts, split_listing


@pytest.mark.parametrize("seed", range(5))
def test_parts_keep_groups_whole_and_ages_balanced(seed):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(600), random.geometric(0.3, 600))
    ages = random.gamma(3, 10, 600)[groups] + random.uniform(0, 4, len(groups))
    parts = assign_parts(ages, groups, [0.7, 0.1, 0.2], seed)
    assert len(set(zip(groups, parts, strict=True))) == 600
    assert np.bincount(parts) / len(parts) == pytest.approx([0.7, 0.1, 0.2], abs=0.02)
    assert ks_2samp(ages[parts == 0], ages[parts == 2]).statistic < 0.05
    assert np.array_equal(parts, assign_parts(ages, groups, [0.7, 0.1, 0.2], seed))
    assert not np.array_equal(parts, assign_parts(ages, groups, [0.7, 0.1, 0.2], seed + 1))


@pytest.mark.parametrize("seed", range(3))
def test_the_leak_check_finds_nothing_between_the_parts_of_a_split(tmp_path, noise_photos, seed):
    noise_photos(*(names := [f"{index}.jpg" for index in range(60)]))
    (tmp_path / "ages.csv").write_text("path,age\n" + "".join(f"{name},30\n" for name in names))
    listing, random = identify(read_located(tmp_path / "ages.csv")), np.random.default_rng(seed)
    # Chains of three, which only their marks link: each is 12 bits from the one before.
    for index in filter(lambda index: index % 3, range(60)):
        mark = np.frombuffer(listing.records[index - 1].picture[16:], np.uint8).copy()
        mark[random.choice(24, 3, replace=False)] ^= 0b11110000 >> index % 3
        record = listing.records[index]
        listing.records[index] = record._replace(picture=record.content + mark.tobytes())
    parts = split_listing(listing, {"train": 0.5, "test": 0.5}, seed)
    train, test = (b"".join(r.picture for r in part.records) for part in parts.values())
    assert [len(part.records) for part in parts.values()] == [30, 30]
    assert not copies_among(test, train).any()


def test_no_part_is_empty_unless_that_is_impossible():
    assert set(assign_parts(np.arange(3.0), np.arange(3), [0.7, 0.1, 0.2], 0)) == {0, 1, 2}
    with pytest.raises(InputError, match="2 distinct people"):
        assign_parts(np.arange(4.0), np.arange(4) % 2, [0.7, 0.1, 0.2], 0)


def test_repeats_survive_saving_resizing_and_mirroring(tmp_path, hopper):
    other_face = hopper.copy()
    other_face.paste(ImageOps.flip(hopper.crop((170, 200, 340, 400))), (170, 200))
    pictures = [hopper, hopper.resize((90, 105)), ImageOps.mirror(hopper), hopper.convert("L")]
    pictures += [other_face, *[Image.new("RGB", (50, 50), colour) for colour in ("red", "blue")]]
    for index, picture in enumerate(pictures):
        picture.save(tmp_path / f"{index}.jpg", quality=40 + index)
    records = [Record("", 1, {}, "", str(tmp_path / f"{i}.jpg")) for i in range(7)]
    pairs = find_repeats(identify(Listing(records)).records)
    assert linked_groups(7, pairs).tolist() == [0, 0, 0, 0, 1, 2, 3]


def test_repeats_are_found_across_blocks_without_listing_all_pairs_of_copies():
    thumbnails = np.random.default_rng(0).integers(256, size=(5000, 32, 32), dtype=np.uint8)
    thumbnails[4500:], thumbnails[3000] = thumbnails[7], thumbnails[2047, :, ::-1]
    pairs = matching_pairs(thumbnails)
    groups = linked_groups(5000, pairs)
    assert set(groups[4500:]) == {groups[7]}
    assert groups[3000] == groups[2047]
    assert groups.max() + 1 == 5000 - 501
    assert len(pairs) < 5000


@pytest.mark.parametrize("seed", range(3))
def test_the_quick_bound_loses_no_pair_near_the_threshold(seed, monkeypatch):
    random = np.random.default_rng(seed)
    originals = random.normal(128, 30, (150, 32, 32))
    copies = originals[..., ::-1] + random.normal(0, 14, originals.shape)
    thumbnails = np.concatenate([originals, copies]).clip(0, 255).astype(np.uint8)
    monkeypatch.setattr("msdnn_mm.datasets.repeats._BLOCK", 50)
    quick = matching_pairs(thumbnails)
    monkeypatch.setattr("msdnn_mm.datasets.repeats._bounding_vectors", lambda e, _: e * 0 + 1)
    assert quick.tolist() == matching_pairs(thumbnails).tolist()
    assert 30 < len(quick) < 120


@pytest.mark.parametrize(
    ("count", "shares", "sizes"),
    [
        (40, [0.7, 0.1, 0.2], [28, 4, 8]),
        (20, [0.7, 0.1, 0.2], [14, 2, 4]),
        (20, [0.2] * 5, [4] * 5),
    ],
)
def test_a_small_set_gets_its_shares_and_each_part_spans_the_ages(count, shares, sizes):
    ages = np.linspace(0, 80, count)
    parts = assign_parts(ages, np.arange(count), shares, 0)
    assert np.bincount(parts).tolist() == sizes
    assert np.bincount(parts, ages) / sizes == pytest.approx(40, abs=15)


def test_leaving_each_person_out_tests_one_person_at_a_time(tmp_path, noise_photos):
    noise_photos(
        *(f"{person:03}A{age:02}.JPG" for person in range(1, 6) for age in range(person + 1))
    )
    tested = []
    for fold in range(5):
        source = FGNETSource(data_root=tmp_path, folds="people", fold=fold)
        train, val, test = ({r.person for r in source.listing(s).checked()} for s in SPLITS)
        assert (len(test), len(train | val | test), len(train) + len(val)) == (1, 5, 4)
        tested += test
    assert len(set(tested)) == source.folded.count == 5
