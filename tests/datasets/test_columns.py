"""Tables whose columns, names and formats are not ours."""

import json

import openpyxl
import pytest

from msdnn_mm import InputError
from msdnn_mm.datasets import AgeCSV
from msdnn_mm.datasets.lists import as_listing, read_list, read_tables
from msdnn_mm.datasets.locate import read_located

PEOPLE = [f"{index // 3:03}" for index in range(30)]


@pytest.fixture
def table(tmp_path):
    def write(columns, name="list.csv"):
        count = len(next(iter(columns.values())))
        columns = {"path": [f"{i}.jpg" for i in range(count)], "age": range(count)} | columns
        columns = {header: cells for header, cells in columns.items() if cells}
        rows = [columns, *zip(*columns.values(), strict=True)]
        (tmp_path / name).write_text("\n".join(",".join(map(str, row)) for row in rows))
        return tmp_path / name

    return write


def people(*paths, **settings):
    return [record.person for record in as_listing(read_tables(paths, **settings)[0]).checked()]


@pytest.mark.parametrize(
    "header", ["patient_id", "Participant", "id", "Subject No.", "userID", "name", "MRN"]
)
def test_the_usual_names_for_a_person_are_recognised(table, header):
    assert people(table({header: PEOPLE})) == PEOPLE


@pytest.mark.parametrize(
    "columns",
    [
        {"site": PEOPLE, "gender": ["m", "f"] * 15, "site_id": PEOPLE, "Year": PEOPLE},
        {"id": range(1, 31), "patient": ["yes", "no"] * 15, "student": [0, 1] * 15},
        {"caption": [f"portrait {index}" for index in range(30)]},
        {"arm": ["a", "b", "c"] * 10, "bmi": [f"2{index // 3}.5" for index in range(30)]},
    ],
)
def test_other_columns_stop_nobody_and_name_nobody(table, columns):
    assert people(table(columns)) == [""] * 30


@pytest.mark.parametrize(
    ("columns", "question"),
    [
        ({"proband": PEOPLE}, "'proband' looks like people.*data.person_column=proband"),
        ({"subject": range(100, 130), "person_id": PEOPLE}, "'subject' or 'person_id'"),
        ({"subject": range(100, 130), "id": PEOPLE}, "'subject' or 'id'"),
    ],
)
def test_a_doubt_about_the_person_is_a_question_that_a_setting_answers(table, columns, question):
    path = table(columns)
    with pytest.raises(InputError, match=question):
        people(path)
    assert people(path, person_column=list(columns)[-1].upper()) == PEOPLE
    assert people(path, person_column="none") == [""] * 30
    with pytest.raises(InputError, match="has no column 'typo'"):
        people(path, person_column="typo")


def test_a_short_list_is_read_as_its_sets_other_lists_are(table):
    assert people(table({"id": [1, 2]}, "test.csv"), table({"id": [1, 1, 5]})) == ["1", "2"]


def test_each_list_may_have_its_own_name_for_the_person(table):
    assert people(table({"person": PEOPLE}), table({"patient_id": PEOPLE}, "test.csv")) == PEOPLE


def test_row_numbers_that_start_again_in_each_list_are_not_people(table):
    lists = [table({"id": range(20)}, name) for name in ("train.csv", "test.csv")]
    assert people(*lists) == [""] * 20


def test_merged_cells_are_named_but_a_few_unknown_people_are_not(table):
    merged = [person if index % 3 == 0 else "" for index, person in enumerate(PEOPLE)]
    with pytest.raises(InputError, match=r"blank in 20 rows \(3, 4, 6,"):
        people(table({"subject": merged}))
    unknown = [person if index % 7 else "" for index, person in enumerate(PEOPLE, 1)]
    assert people(table({"subject": unknown})) == unknown


def test_two_age_columns_are_a_question(table):
    path = table({"apparent_age_avg": [5.5, 8.5], "real_age": [2, 5], "age": None})
    with pytest.raises(InputError, match=r"'real_age' or 'apparent_age_avg'.*data\.age_column"):
        read_list(path)
    (chosen,) = read_tables([path], age_column="apparent_age_avg")
    assert [record.age for record in as_listing(chosen).records] == [5.5, 8.5]


def test_lists_written_with_an_answer_do_not_ask_again(table, tmp_path, noise_photos, msdnn):
    noise_photos(*(f"{index}.jpg" for index in range(30)))
    path = table({"subject": range(100, 130), "proband": PEOPLE, "user": PEOPLE[::-1]})
    for answer, named in (("proband", 10), ("none", 0)):
        assert msdnn("split", path, "--out", tmp_path / answer, "--person-column", answer)[0] == 0
        parts = [set(people(file)) - {""} for file in (tmp_path / answer).iterdir()]
        assert sum(map(len, parts)) == named


def test_a_workbook_reads_as_its_csv_does(tmp_path, noise_photos):
    noise_photos("a.jpg", "b.jpg", "c.jpg")
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on the study"])
    sheet = workbook.create_sheet("Ages")
    rows = [["a.jpg", 23.5, 7], ["b.jpg", 40, "007"], [], ["c.jpg", "3", 1234567890123]]
    for row in (["Ages by visit"], [], ["File", "Age", "Patient ID"], *rows):
        sheet.append(row)
    workbook.save(tmp_path / "test.xlsx")
    records = AgeCSV("test", tmp_path, size=32, cropped=True).records()
    assert [(r.age, r.person) for r in records] == [(23.5, "7"), (40, "007"), (3, "1234567890123")]
    assert records[2].origin.endswith("row 7")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("wiki.mat", "MATLAB 5.0 MAT-file", "a MATLAB file"),
        ("labels.json", json.dumps([{"path": "a.jpg", "age": 3}]), "is JSON"),
        ("labels.csv", json.dumps([{"path": "a.jpg", "age": 3}], indent=1), "is JSON"),
        ("labels.csv", "path,Date of birth,taken\na.jpg,1990-01-02,2020-01-01", "birth dates"),
        ("labels.xlsx", "path,age\na.jpg,3", "not a readable workbook"),
    ],
)
def test_a_label_file_of_another_kind_is_named_as_such(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        AgeCSV("train", tmp_path)


def test_held_out_lists_are_known_by_their_other_names(tmp_path, noise_photos):
    noise_photos(*(f"{index}.jpg" for index in range(3)))
    for age, name in enumerate(("train.csv", "dev.csv", "Testing labels.csv")):
        (tmp_path / name).write_text(f"path,age\n{age}.jpg,{age}")
    datasets = (AgeCSV(s, tmp_path, size=32, cropped=True) for s in ("train", "val", "test"))
    assert [[record.age for record in d.records()] for d in datasets] == [[0], [1], [2]]
    (tmp_path / "dev.csv").rename(tmp_path / "eval.csv")
    with pytest.raises(InputError, match=r"eval\.csv could be either"):
        AgeCSV("train", tmp_path)


def test_a_picture_counts_once_and_cannot_have_two_ages(tmp_path, noise_photos):
    noise_photos("part1/a.jpg", "part1/b.jpg")
    noise_photos("part2/copy.jpg")
    rows = "path,age\npart1/a.jpg,3\npart1/b.jpg,4\npart2/copy.jpg,3\npart1/B.JPG,4\n"
    (tmp_path / "test.csv").write_text(rows)
    dataset = AgeCSV("test", tmp_path, size=32, cropped=True)
    assert [record.path for record in dataset.records()] == ["part1/a.jpg", "part1/b.jpg"]
    assert "2 entries repeat a picture" in dataset.parts[0].summary()
    (tmp_path / "test.csv").write_text(rows + "part1/a.jpg,30")
    with pytest.raises(InputError, match=r"row 2 and .*row 6: .* two ages, 3 and 30"):
        AgeCSV("test", tmp_path)


@pytest.mark.parametrize(
    ("on_disk", "cause"),
    [("images/7.jpg", "wrong folder"), ("7.png", "wrong suffix"), ("x.jpg", "elsewhere")],
)
def test_many_missing_files_get_a_count_a_cause_and_a_file(tmp_path, noise_photos, on_disk, cause):
    noise_photos(on_disk)
    (tmp_path / "list.csv").write_text("path,age\n" + "".join(f"{i}.jpg,5\n" for i in range(2000)))
    with pytest.raises(InputError, match=f"2,000 of the 2,000 images.*{cause}") as error:
        read_located(tmp_path / "list.csv").checked()
    assert len(str(error.value).splitlines()) < 15
    with open(str(error.value).split("All are listed in ")[1]) as rest:
        assert rest.read().count("is missing.") == 2000
