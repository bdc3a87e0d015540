"""A leak check is never falsely clean."""

import json
import shutil

import pytest
from PIL import Image, ImageOps

from msdnn_mm import InputError
from msdnn_mm.evaluation.overlap import Overlap
from msdnn_mm.evaluation.runs import find_prediction_files, read_run
from msdnn_mm.weights.model_file import ModelFile

ONE_EPOCH = "train_cfg.max_epochs=1"


@pytest.fixture
def make_set(tmp_path, synthetic):
    """Lists of the synthetic training pictures by number, each of a person with that number."""

    def make(name, person="{}", **lists):
        folder = tmp_path / name
        (folder / "images").mkdir(parents=True)
        for split, numbers in lists.items():
            rows = [f"images/{name}{n}.jpg,{20 + n},{person.format(n)}" for n in numbers]
            (folder / f"{split}.csv").write_text("\n".join(["path,age,subject", *rows]))
            for n in numbers:
                shutil.copy(synthetic / f"images/train_{n}.jpg", folder / f"images/{name}{n}.jpg")
        return folder

    return make


@pytest.fixture
def train(make_runner, tmp_path):
    def run(name, data, *options, **settings):
        options = [f"data.data_root={data}", ONE_EPOCH, *options]
        make_runner(tmp_path / name, *options, **settings).train()
        return tmp_path / name

    return run


@pytest.fixture
def check(make_runner, tmp_path, msdnn):
    """Tests some weights, and gives the stored result once the leaderboard is seen to agree."""

    def run(weights, data, *options, **settings):
        folder = tmp_path / "tested"
        shutil.rmtree(folder, ignore_errors=True)
        options = [f"data.data_root={data}", "log_level=INFO", *options]
        make_runner(folder, *options, load_from=str(weights), **settings).test()
        overlap = Overlap(**read_run(*find_prediction_files([folder])).about["leak"])
        board, log = msdnn("leaderboard", folder)[1], next(folder.glob("*/*.log")).read_text()
        for text in (board, log):
            assert ("LEAK" in text) == overlap.leaks
            assert ("not checked" in text) == bool(overlap.unchecked and not overlap.leaks)
        return overlap

    return run


def is_clean(overlap):
    return not (overlap.leaks or overlap.unchecked)


def test_fine_tuning_inherits_what_every_ancestor_saw(make_set, train, check):
    weights = train("first", make_set("a", "a{}", train=range(8), val=[8, 9], test=[10]))
    second = make_set("b", "b{}", train=range(20, 28), val=[28], test=[29])
    weights = train("second", second, finetune_from=str(weights))
    third = make_set("c", "c{}", train=range(30, 38), val=[38], test=[0, 1, 9, 10, 39])
    weights = train("third", third, load_from=str(weights))
    for gone in ("a", "first", "second"):
        shutil.rmtree(third.parent / gone)
    overlap = check(weights, third)
    assert (overlap.same_file, overlap.sets) == (3, ["a train", "a val"])
    assert is_clean(check(weights, second))


@pytest.mark.parametrize("way", ["DistillationHook", "SavedTeacherHook", "backbone"])
def test_a_teacher_or_a_borrowed_backbone_is_an_ancestor(make_set, train, check, trained, way):
    data = make_set("a", train=[0], val=[1], test=[2, 3])
    start = {"type": "Pretrained", "checkpoint": str(trained)}
    if way != "backbone":
        hooks = [{"type": way, "teacher": str(trained)}]
        framed_alike = f"data.template={ModelFile.open(trained).template}"
        weights = train("student", data, framed_alike, custom_hooks=hooks)
    else:
        weights = train("student", data, *(f"model.init_cfg.{k}={v}" for k, v in start.items()))
    assert check(weights, data).same_file == 2


def test_copies_are_found_whatever_their_names_and_encoding(make_set, trained, check):
    data = make_set("other", test=range(4))
    with Image.open(data / "images/other1.jpg") as picture:
        ImageOps.mirror(picture).save(data / "images/other1.jpg", "PNG")
    with Image.open(data / "images/other2.jpg") as picture:
        picture.resize((160, 160)).save(data / "images/other2.jpg", quality=80)
    Image.effect_mandelbrot((96, 96), (-2, -1, 1, 1), 30).save(data / "images/other3.jpg")
    assert check(trained, data).same_file == 3


def test_people_are_known_again_after_a_move_and_a_renaming(make_set, train, check, tmp_path):
    data = make_set("before", "{0:02}", train=range(8), val=[8], test=[9])
    weights = train("run", data).rename(tmp_path / "moved run")
    data = data.rename(tmp_path / "after")
    (data / "test.csv").write_text("path,age,subject\nimages/before9.jpg,30,03")
    assert check(weights, data).seen_person == 1


def test_a_moved_table_that_has_grown_is_a_leak_and_its_old_split_still_works(
    make_set, train, check, tmp_path
):
    data = make_set("photos", all=range(64))
    rows = (data / "all.csv").read_text().splitlines()
    (data / "all.csv").write_text("\n".join(rows[:45]))
    weights = train("run", data)
    before = check(weights, data)
    (tmp_path / "new/disk").mkdir(parents=True)
    data, weights = data.rename(tmp_path / "new/disk/photos"), weights.rename(tmp_path / "new/run")
    (data / "all.csv").write_text("\n".join(rows))
    with pytest.raises(InputError, match=r"LEAK.*data\.lists="):
        check(weights, data)
    assert check(weights, data, f"data.lists={weights / 'lists'}") == before
    assert is_clean(before)
    assert check(weights, data.rename(tmp_path / "renamed")).leaks


def test_the_same_subject_in_another_folder_is_a_question_until_the_sets_are_named(
    make_set, train, check
):
    first = make_set("wave1", "7", train=range(8), val=[8], test=[9])
    second = make_set("wave2", "7", test=[20])
    weights = train("run", first, "data.name=clinic")
    assert "1 subjects are also named in clinic train" in check(weights, second).unchecked[0]
    assert check(weights, second, "data.name=clinic").seen_person == 1
    assert is_clean(check(weights, second, "data.name=school"))


def test_an_export_names_only_its_sets_and_is_checked_where_their_lists_are_at_hand(
    make_set, train, check, msdnn, tmp_path
):
    data = make_set("a", "secret{}", train=range(8), val=[8], test=[9])
    msdnn("export", train("run", data), exported := tmp_path / "m.onnx")
    stored = json.loads(ModelFile.open(exported).description.to_json())["training"]["sets"]
    assert [seen.keys() for seen in stored] == [{"name", "role", "images", "fingerprint"}] * 2
    assert b"secret" not in exported.read_bytes()
    assert is_clean(check(exported, data))
    copies = make_set("b", train=[20], val=[21], test=[0])
    assert check(exported, copies).unchecked
    assert check(train("tuned", copies, finetune_from=str(exported)), copies).unchecked
    shutil.copy(data / "train.csv", data / "test.csv")
    assert check(exported, data).same_file == 8


def test_an_export_that_trained_on_part_of_a_list_is_checked_against_that_part(
    make_set, train, check, msdnn, tmp_path
):
    data = make_set("a", train=range(8), val=[8], test=[9])
    msdnn("export", train("run", data, "data.most_training_images=5"), tmp_path / "m.onnx")
    assert is_clean(check(tmp_path / "m.onnx", data))
    shutil.copy(data / "train.csv", data / "test.csv")
    assert check(tmp_path / "m.onnx", data).same_file == 5


def test_the_shipped_models_sets_are_ancestors(make_set, train, check):
    data = make_set("a", train=range(2), val=[8], test=[9])
    tuned = {"config": "msdnn_finetune_csv"}
    overlap = check(train("run", data, **tuned), data, **tuned)
    assert overlap.unchecked[0] == "the pictures of utkface train are not known"
