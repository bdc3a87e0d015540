import pickle

import numpy as np
import pytest
from PIL import Image

from msdnn_mm import InputError
from msdnn_mm.datasets import AFAD, CACD, FGNET, MORPH2, AgeCSV, UTKFace
from msdnn_mm.datasets.sampler import FullBatchSampler
from msdnn_mm.engine.data import RunData
from msdnn_mm.faces.detector import FaceDetector
from msdnn_mm.faces.framing import Framing, as_template, standard_template

SPLITS = ("train", "val", "test")


def morph_layout(tmp_path, noise_photos, listed, present):
    names = [f"{index // 2:06}_0{index % 2}M{20 + index % 9}" for index in range(listed)]
    noise_photos(*(f"morph2/Album2/{name}.JPG" for name in names[:present]))
    (tmp_path / "coral_splits").mkdir()
    rows = [f"{name}.jpg,1,1,B,{int(name[-2:]) - 16}" for name in names]
    text = "\n".join([",id_num,picture_num,race,age", *rows])
    (tmp_path / "coral_splits/morph2_test.csv").write_text(text)
    return {"data_root": tmp_path / "morph2", "size": 32}


def test_one_percent_of_a_published_list_may_be_absent(tmp_path, noise_photos):
    dataset = MORPH2("test", **morph_layout(tmp_path, noise_photos, 100, 99))
    (part,) = dataset.parts
    assert (len(dataset), part.listing.absent, len(part.faceless)) == (99, 1, 99)
    assert dataset.records()[3][1:3] == (23, {"race": "B", "subject": "1", "gender": "male"})


def test_more_than_that_is_listed(tmp_path, noise_photos):
    with pytest.raises(InputError, match=r"row 101: 000049_01M20\.jpg is missing"):
        MORPH2("test", **morph_layout(tmp_path, noise_photos, 100, 98))


def test_without_corals_lists_it_stops_unless_another_protocol_is_chosen(tmp_path, noise_photos):
    settings = morph_layout(tmp_path, noise_photos, 60, 60)
    with pytest.raises(InputError, match=r"curl .*morph2_\{train,valid,test\}"):
        MORPH2("train", **settings)
    parts = [MORPH2(split, protocol="disjoint", **settings).records() for split in SPLITS]
    assert sum(map(len, parts)) == 60
    assert sum(len({record.person for record in part}) for part in parts) == 30


@pytest.mark.parametrize("kind", [MORPH2, CACD, AFAD, UTKFace, FGNET, AgeCSV])
def test_missing_data_says_where_to_get_it(tmp_path, kind):
    with pytest.raises(InputError) as error:
        kind("test", data_root=tmp_path / "nowhere")
    assert kind.SOURCE.HOW_TO_GET in str(error.value)


def test_utkface_and_fgnet_are_read_from_their_names(tmp_path, noise_photos):
    names = ["26_1_2_201701.jpg.chip.jpg", "39_1_201702.jpg.chip.jpg", "1_0_0_3.jpg.chip.jpg"]
    noise_photos(*(f"utk/UTKFace/{name}" for name in names), "fg/images/007A05b.JPG")
    records = [r for s in SPLITS for r in UTKFace(s, data_root=tmp_path / "utk").records()]
    assert sorted((r.age, r.labels["gender"]) for r in records) == [
        (1, "male"),
        (26, "female"),
        (39, ""),
    ]
    assert FGNET(data_root=tmp_path / "fg").records()[0][1:3] == (5, {"subject": "007"})


def test_a_lacking_validation_list_is_split_off_the_training_list(tmp_path, noise_photos):
    noise_photos(*(f"{index}.jpg" for index in range(30)))
    for name, indices in (("Train.csv", range(25)), ("test.csv", range(25, 30))):
        (tmp_path / name).write_text("path,age\n" + "".join(f"{i}.jpg,{i}\n" for i in indices))
    train, val, test = ({r.age for r in AgeCSV(s, tmp_path, size=32).records()} for s in SPLITS)
    assert val and not train & val
    assert (train | val, test) == (set(range(25)), set(range(25, 30)))


def test_unreadable_images_are_listed_with_the_other_problems(tmp_path, noise_photos):
    noise_photos("a.jpg")
    (tmp_path / "b.jpg").write_text("not a picture")
    (tmp_path / "test.csv").write_text("path,age\na.jpg,1\nb.jpg,2\na.jpg,1990\n")
    with pytest.raises(InputError, match=r"(?s)row 4.*1990.*row 3.*b\.jpg is not an image"):
        AgeCSV("test", tmp_path, margin=0.2)


@pytest.mark.parametrize("crops", [0, 3])
def test_the_default_suits_raw_photos_ready_crops_and_a_mix(tmp_path, hopper, crops):
    ready = hopper.crop((150, 110, 370, 330))
    for index, picture in enumerate([ready] * crops + [hopper]):
        picture.save(tmp_path / f"{index}.png")
    rows = "".join(f"{index}.png,{70 + index}\n" for index in range(crops + 1))
    (tmp_path / "lists.csv").write_text(f"path,age\n{rows}")
    dataset = AgeCSV(data_root=tmp_path, ann_file="lists.csv", size=220)
    template = dataset.metainfo["framing"]["template"]
    assert (template == standard_template()) == (crops == 0)
    assert np.array_equal(dataset[0]["faces"], ready) == (crops > 0)
    face = FaceDetector().main_face(Image.fromarray(dataset[crops]["faces"].numpy()))
    assert face.landmarks / 220 == pytest.approx(np.array(template), abs=0.05)


@pytest.mark.parametrize("margin", [0.5, None])
def test_every_fold_frames_a_ready_crop_alike_so_they_share_a_cache(tmp_path, hopper, margin):
    for index in range(12):  # Far enough apart to be different pictures.
        left, top = 110 + 25 * (index % 4), 85 + 25 * (index // 4)
        hopper.crop((left, top, left + 220, top + 220)).save(tmp_path / f"{index}.png")
    rows = "".join(f"{index}.png,{60 + index}\n" for index in range(12))
    (tmp_path / "ages.csv").write_text(f"path,age\n{rows}")
    settings = {"cropped": True, "margin": margin, "size": 32, "folds": 2}
    folds = [AgeCSV("test", tmp_path, fold=fold, **settings) for fold in (0, 1)]
    assert len({fold.parts[0].crops.cache.folder for fold in folds}) == 1


def test_a_ready_crop_is_what_prediction_sees_whichever_framing_was_cached_first(tmp_path, hopper):
    side_lit = np.linspace(0.2, 0.5, 220)[:, None] * hopper.crop((150, 110, 370, 330))
    dim = Image.fromarray(side_lit.astype(np.uint8))
    dim.save(tmp_path / "a.png")
    (tmp_path / "test.csv").write_text("path,age\na.png,70\n")
    (part,) = AgeCSV("test", tmp_path, cropped=True, size=64).parts
    near = Framing(64, as_template(np.array(part.framing.template) + 0.02))
    assert not np.array_equal(near.crop(dim), part.framing.crop(dim))
    crops = part.framed(near).crops
    assert np.array_equal(crops.cache.read(crops.rows[0]), near.crop(dim))


def test_a_changed_margin_gives_new_crops(tmp_path, hopper):
    hopper.save(tmp_path / "a.png")
    (tmp_path / "test.csv").write_text("path,age\na.png,70\n")
    tight, wide = (AgeCSV("test", tmp_path, margin=m)[0]["faces"] for m in (0, 0.5))
    assert not np.array_equal(tight, wide)


def test_a_pipeline_gets_the_aligned_crop_in_bgr_and_keeps_fractional_ages(synthetic):
    settings = {"data_root": synthetic, "size": 32, "cropped": True}
    plain = AgeCSV(**settings)
    steps = [{"type": "LoadImageFromFile"}, {"type": "RandomFlip", "prob": 1.0}]
    packed = AgeCSV(pipeline=[*steps, {"type": "PackInputs"}], **settings)[0]
    assert packed["inputs"].permute(1, 2, 0).flip(1, 2).equal(plain[0]["faces"])
    assert packed["data_samples"].gt_age == plain.records()[0].age != int(plain.records()[0].age)
    assert AgeCSV(pipeline=steps, **settings)[0]["faces"].flip(1).equal(plain[0]["faces"])
    assert len(pickle.dumps(plain)) < 64 * 32 * 32


def test_the_last_batch_is_topped_up():
    assert list(FullBatchSampler(range(5), 4)) == [[0, 1, 2, 3], [4, 0, 1, 2]]


def test_splits_built_together_share_work_only_where_their_settings_agree(tmp_path, noise_photos):
    names = [f"{index}.jpg" for index in range(40)]
    noise_photos(*names)
    (tmp_path / "all.csv").write_text("path,age\n" + "".join(f"{n},{n[:-4]}\n" for n in names))
    common = {"data_root": tmp_path, "cropped": True, "size": 32}
    wanted = [{"split": "train"}, {"split": "test"}, {"split": "test", "split_seed": 1}]
    loader = {"datasets": [{"type": "AgeCSV", **settings} for settings in wanted]}
    together = [part.records for part in RunData.listed({"train": loader}, common).plan.all_parts()]
    assert together == [AgeCSV(**settings, **common).records() for settings in wanted]
    assert together[1] != together[2]
