"""Stand-in pictures, laid out and listed as each set's owners do it."""

import json

import numpy as np
import pytest
from scipy.io import savemat

from msdnn_mm import InputError
from msdnn_mm.datasets import published_sets as sets
from msdnn_mm.datasets.lists import read_list, write_list
from msdnn_mm.datasets.source import SPLITS
from msdnn_mm.evaluation.metrics import range_accuracy


def everything(source):
    return [record for split in SPLITS for record in source.listing(split).checked()]


def test_agedb_keeps_people_apart(tmp_path, noise_photos):
    noise_photos(*(f"AgeDB/{i}_Person{i % 10}_{20 + i}_{'fm'[i % 2]}.jpg" for i in range(30)))
    source = sets.AgeDBSource(data_root=tmp_path)
    assert sorted(record.age for record in everything(source)) == list(range(20, 50))
    people = [{record.person for record in source.listing(split).records} for split in SPLITS]
    assert list(map(len, people)) == [7, 1, 2]


def test_all_age_faces_uses_the_originals_and_their_numbers_for_gender(tmp_path, noise_photos):
    names = [f"{7375 + i:05}A{2 + i:02}.jpg" for i in range(10)]
    noise_photos(
        *(f"AAF/{part}/{n}" for part in ("original images", "aglined faces") for n in names)
    )
    records = everything(sets.AllAgeFacesSource(data_root=tmp_path))
    assert sorted((r.age, r.labels["gender"]) for r in records) == [
        (age, "female" if age <= 7 else "male") for age in range(2, 12)
    ]


def test_appa_real_asks_which_age(tmp_path, noise_photos):
    folders = ("train", "valid", "test")
    noise_photos(*(f"appa-real-release/{f}/00000{i}.jpg_face.jpg" for i, f in enumerate(folders)))
    header = "file_name,num_ratings,apparent_age_avg,apparent_age_std,real_age"
    for index, folder in enumerate(folders):
        text = f"{header}\n00000{index}.jpg,36,2{index}.5,4.1,3{index}\n"
        (tmp_path / f"appa-real-release/gt_avg_{folder}.csv").write_text(text)
    for label, ages in (("real", [30, 31, 32]), ("apparent", [20.5, 21.5, 22.5])):
        source = sets.APPARealSource(data_root=tmp_path, label=label)
        assert [record.age for record in everything(source)] == ages
    with pytest.raises(InputError, match=r"data\.label=real"):
        sets.APPARealSource(data_root=tmp_path).listing("train")


def test_imdb_wiki_leaves_out_and_counts_its_junk(tmp_path, noise_photos):
    noise_photos(*(f"wiki_crop/00/{i}.jpg" for i in range(10)))
    # MATLAB's day 723671 is 5 May 1981, and 100 days on is past the middle of the year.
    columns = {
        "dob": [723671] * 9 + [723771, 723671, 723671, 723671, 723671, 47],
        "photo_taken": [2009] * 13 + [1950, 2009],
        "face_score": [4.3] * 10 + [-np.inf, 0.8, 3, 3, 3],
        "second_face_score": [np.nan] * 12 + [2.5, np.nan, np.nan],
        "gender": [1, 0, np.nan] * 5,
        "full_path": np.array([f"00/{i}.jpg" for i in range(15)], dtype=object),
        "name": np.array(["", *(f"Person {i}" for i in range(14))], dtype=object),
    }
    savemat(tmp_path / "wiki_crop/wiki.mat", {"wiki": columns})
    source = sets.IMDBWIKISource(data_root=tmp_path)
    assert sorted(record.age for record in everything(source)) == [27] + [28] * 9
    assert list(source.listing("train").left_out.values()) == [1, 1, 1, 2]
    (tmp_path / "wiki_crop/wiki.mat").write_text("cut short")
    with pytest.raises(InputError, match=r"wiki\.mat is damaged"):
        sets.IMDBWIKISource(data_root=tmp_path).listing("train")


def test_fairface_tests_on_its_validation_list(tmp_path, noise_photos):
    noise_photos(*(f"train/{i}.jpg" for i in range(10)), "val/1.jpg")
    for name, ages in (("train", ["20-29"] * 10), ("val", ["More\u00a0than  70"])):
        rows = [
            f"{name}/{i + (name == 'val')}.jpg,{a},Male,Indian,True" for i, a in enumerate(ages)
        ]
        text = "\n".join(["file,age,gender,race,service_test", *rows])
        (tmp_path / f"fairface_label_{name}.csv").write_text(text)
    source = sets.FairFaceSource(data_root=tmp_path)
    assert [len(source.listing(split).records) for split in SPLITS] == [9, 1, 1]
    (record,) = source.listing("test").records
    assert (record.age, record.labels["age_range"], record.labels["race"]) == (75, "70+", "Indian")


def test_adience_keeps_its_folds_and_eight_ranges(tmp_path, noise_photos):
    labels = ["(25, 32)", "(27, 32)", "29", "35", "(8, 23)", "None"]
    ids = [(fold, i) for fold in range(5) for i in range(len(labels))]
    noise_photos(*(f"faces/{f}@N0/coarse_tilt_aligned_face.{i}.{f}_o.jpg" for f, i in ids))
    for fold in range(5):
        rows = [f"{fold}@N0\t{fold}_o.jpg\t{i}\t{a}\tf\t0\t414" for i, a in enumerate(labels)]
        header = "user_id\toriginal_image\tface_id\tage\tgender\tx\ty"
        (tmp_path / f"fold_{fold}_data.txt").write_text("\n".join([header, *rows]))
    source = sets.AdienceSource(data_root=tmp_path, split_number=3)
    tested = source.listing("test")
    assert [(r.path[0], r.labels["age_range"]) for r in tested.records] == [("3", "25 to 32")] * 3
    assert (sum(tested.left_out.values()), len(everything(source))) == (3, 15)


@pytest.mark.parametrize(
    ("number", "val", "test"),
    [
        (0, [6, 7], [8, 9]),
        (1, [8, 9], [0, 1]),
        (2, [0, 1], [2, 3]),
        (3, [1, 2], [3, 4]),
        (4, [2, 3], [4, 5]),
    ],
)
def test_the_benchmarks_five_splits(tmp_path, noise_photos, number, val, test):
    noise_photos(*(f"elsewhere/{i}.jpg" for i in range(11)))
    entries = [
        {"img_path": f"DB/DB/{i}.jpg", "age": i, "name": f"p{i}", "folder": i} for i in range(10)
    ]
    entries.append({"img_path": "DB/DB/10.jpg", "age": -1, "folder": test[0]})
    (tmp_path / "DB.json").write_text(json.dumps(entries))
    source = sets.BenchmarkSource(data_root=tmp_path, table="DB.json", split_number=number)
    ages = [sorted(record.age for record in source.listing(split).checked()) for split in SPLITS]
    assert ages == [sorted({*range(10)} - {*val, *test}), val, test]


@pytest.mark.parametrize(
    ("text", "age", "label"),
    [
        ("20-29", 24.5, "20 to 29"),
        ("20 – 29", 24.5, "20 to 29"),
        ('"(25, 32)"', 28.5, "25 to 32"),
        ("70+", 75, "70+"),
        ("More than 70", 75, "70+"),
        ('"(60, 100)"', 65, "60 to 100"),
    ],
)
def test_a_range_trains_as_one_age_and_survives_being_saved(tmp_path, text, age, label):
    (tmp_path / "a.csv").write_text(f"path,age\na.jpg,{text}\n", encoding="utf-8")
    (record,) = read_list(tmp_path / "a.csv").checked()
    write_list(tmp_path / "b.csv", [record._replace(file=str(tmp_path / "a.jpg"))])
    for (found,) in ([record], read_list(tmp_path / "b.csv").checked()):
        assert (found.age, found.labels) == (age, {"age_range": label})


@pytest.mark.parametrize("text", ["29-20", "20-300", "2020-01-05", "3-Sep", "-5"])
def test_what_is_no_range_is_still_refused(tmp_path, text):
    (tmp_path / "a.csv").write_text(f"path,age\na.jpg,{text}\n")
    with pytest.raises(InputError, match="row 2"):
        read_list(tmp_path / "a.csv").checked()


def test_exact_and_one_off_accuracy_by_hand():
    cases = [
        ("0 to 2", 2.4, 0),
        ("0 to 2", 3.2, 0),  # As near to its own range as to the next.
        ("4 to 6", 2.4, 1),
        ("8 to 12", 13.4, 0),
        ("15 to 20", 1, 3),
        ("15 to 20", 27, 1),  # Past the last range.
        ("15 to 20", 60, 4),
        ("", 5, None),
    ]
    labels, predictions, _ = zip(*cases, strict=True)
    assert range_accuracy(labels, np.array(predictions)) == pytest.approx((300 / 7, 500 / 7))
    assert range_accuracy(["", "x"], np.array([1.0, 2])) is None
