import unicodedata

import pytest

from msdnn_mm import InputError
from msdnn_mm.datasets.lists import read_list, write_list
from msdnn_mm.datasets.locate import read_located
from msdnn_mm.datasets.records import Record
from msdnn_mm.formats.fingerprints import fingerprint

CLEAN = "path,age,subject\nfaces/zoë.jpg,23.5,007\nfaces/b.jpg,40,7\n"
FORMS = {
    "clean": CLEAN.encode(),
    "byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac line ends": CLEAN.replace("\n", "\r").encode(),
    "semicolons, decimal commas": CLEAN.replace(",", ";").replace("23.5", "23,5").encode(),
    "quoted decimal comma": CLEAN.replace("23.5", '"23,5"').encode(),
    "Unicode text from Excel": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows code page": CLEAN.encode("cp1252"),
    "title": f"Ages, by visit\n\n,,\n{CLEAN}".encode(),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n").encode(),
    "headers": CLEAN.replace("path,age,subject", "FILENAME,Age , Subject").encode(),
    "backslashes": CLEAN.replace("/", "\\").encode(),
    "decomposed accent": unicodedata.normalize("NFD", CLEAN).encode(),
    "folder's case": CLEAN.replace("faces", "Faces").encode(),
    "empty columns": CLEAN.replace("\n", ",,\n").encode(),
    "total row": f"{CLEAN}Total,63.5,\n".encode(),
    "full-width digits": CLEAN.replace("23.5", "２３．５").encode(),
    "listed clutter": f"{CLEAN}faces/Thumbs.db,,\nfaces/._b.jpg,40,7\n".encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_lists_as_people_keep_them_give_the_same_records(tmp_path, noise_photos, form):
    noise_photos("faces/zoë.jpg", "faces/b.JPG")
    (tmp_path / "list.csv").write_bytes(FORMS[form])
    assert [(r.file, r.age, r.labels) for r in read_located(tmp_path / "list.csv").checked()] == [
        (str(tmp_path / "faces/zoë.jpg"), 23.5, {"subject": "007"}),
        (str(tmp_path / "faces/b.JPG"), 40, {"subject": "7"}),
    ]


def test_every_problem_is_listed_by_row(tmp_path, noise_photos):
    noise_photos("a.jpg")
    rows = ["a.jpg,", "a.jpg,-1", "a.jpg,1987", "a.jpg,nan", "gone.jpg,5", "a.jpg,23,5", ",3"]
    (tmp_path / "list.csv").write_text("\n".join(["path,age", *rows, "a.jpg,0"]))
    with pytest.raises(InputError) as error:
        read_located(tmp_path / "list.csv").checked()
    assert [f"list.csv, row {n}" in str(error.value) for n in range(2, 10)] == [True] * 7 + [False]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a.jpg,3\n", "no header"),
        (b"", "no header"),
        (b"path,age\n", "no images"),
        (b"path,age,Age\na.jpg,1,2\n", "two columns"),
        (b'path,age,note\na.jpg,1,"x\nb.jpg,2,y\n', "never closed"),
    ],
)
def test_an_unusable_table_names_the_cause(tmp_path, content, cause):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_list(tmp_path / "list.csv").checked()


@pytest.mark.parametrize(
    ("content", "age", "subject"),
    [
        (",id_num,picture_num,race,Male,age\n012345_01M22.jpg,12345,1,B,1,6", 22, "12345"),
        (",file,age\n7,54_Some_Name_0006.jpg,40", 54, "some_name"),
        ("file,path,age,gender\n4-0.jpg,39/112/4-0.jpg,24,female", 39, "4"),
        ("file,age\n54_Some_Name_0006.jpg,54", 54, ""),
    ],
)
def test_corals_offsets_are_undone_and_only_corals(tmp_path, content, age, subject):
    (tmp_path / "list.csv").write_text(content)
    (record,) = read_list(tmp_path / "list.csv").checked()
    assert (record.age, record.person) == (age, subject)


def test_a_written_list_reads_back_and_holds_no_formula(tmp_path, noise_photos):
    noise_photos("=a.jpg")
    (tmp_path / "list.csv").write_text("path,age,subject\n=a.jpg,0.25,@x\n")
    records = read_located(tmp_path / "list.csv").checked()
    write_list(tmp_path / "copy.csv", records)
    assert (tmp_path / "copy.csv").read_text().splitlines()[1] == "'=a.jpg,0.25,'@x"
    assert read_located(tmp_path / "copy.csv").checked()[0][:3] == records[0][:3]


def test_a_fingerprint_ignores_order_and_place_but_not_ages():
    clean = fingerprint(["set/a/1.jpg", "set/b/1.jpg"], [1, 2])
    assert fingerprint(["C:\\x\\b\\1.JPG", "C:\\x\\a\\1.jpg"], [2.0, 1.0]) == clean
    assert fingerprint(["set/a/1.jpg", "set/b/1.jpg"], [2, 1]) != clean


def test_a_backslash_in_a_real_name_is_not_a_separator(tmp_path, noise_photos):
    noise_photos("a\\b/1.jpg")
    write_list(tmp_path / "list.csv", [Record("", 30, {}, "", str(tmp_path / "a\\b/1.jpg"))])
    assert read_located(tmp_path / "list.csv").checked()[0].file == str(tmp_path / "a\\b/1.jpg")
