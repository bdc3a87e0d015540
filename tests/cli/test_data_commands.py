import subprocess
import sys

import pytest
from PIL import Image, ImageOps

from msdnn_mm.datasets.locate import read_located


@pytest.fixture
def table(tmp_path, noise_photos):
    """Twenty people with three pictures each, and a mirrored copy under another name and age."""
    noise_photos(*(f"{index}.jpg" for index in range(60)))
    ImageOps.mirror(Image.open(tmp_path / "0.jpg")).resize((90, 90)).save(tmp_path / "copy.png")
    rows = [f"{index}.jpg,{20 + index // 3},p{index // 3}" for index in range(60)]
    (tmp_path / "all.csv").write_text("\n".join(["path,age,subject", *rows, "copy.png,50,q"]))
    return tmp_path / "all.csv"


def test_the_audit_names_what_is_shared(table, tmp_path, msdnn):
    (tmp_path / "train.csv").write_text("path,age,subject\n0.jpg,20,p0\n3.jpg,21,p1\n")
    (tmp_path / "test.csv").write_text("path,age,subject\ncopy.png,50,q\n4.jpg,22,P1\n")
    status, out, _ = msdnn("audit", tmp_path / "test.csv", tmp_path / "train.csv")
    assert status == 1
    for line in (
        "shared person: [train] 3.jpg  [test] 4.jpg  P1",
        "repeated picture: [train] 0.jpg  [test] copy.png",
        "age 20 and age 50",
        "50.0% of the images",
        "Ages that train lacks: 22, 50.",
    ):
        assert line in out


def test_a_split_and_its_folds_pass_the_audit(table, tmp_path, msdnn):
    assert msdnn("split", table, "--out", tmp_path / "one")[0] == 0
    assert msdnn("split", table, "--out", tmp_path, "--folds", 4)[0] == 0
    for folder in (tmp_path / "one", *tmp_path.glob("fold_*")):
        assert msdnn("audit", *folder.glob("*.csv"))[0] == 0
    tested = [
        r.file for path in tmp_path.glob("fold_*/test.csv") for r in read_located(path).checked()
    ]
    assert len(tested) == len(set(tested)) == 61
    assert msdnn("audit", "msdnn_fast_csv", "--cfg-options", f"data.data_root={tmp_path}")[0] == 0


def test_split_finishes_after_a_full_disk_and_replaces_nothing(table, tmp_path, msdnn, full_disk):
    command = ["split", table, "--out", tmp_path / "out"]
    msdnn("split", table, "--out", tmp_path / "whole")
    free = full_disk(after=1)
    assert msdnn(*command)[0] == 2
    free()
    assert msdnn(*command)[0] == 0
    assert (tmp_path / "out/test.csv").read_bytes() == (tmp_path / "whole/test.csv").read_bytes()
    assert "--overwrite" in msdnn(*command, "--seed", 1)[2]
    assert "an input" in msdnn("split", tmp_path / "out/train.csv", *command[2:], "--overwrite")[2]


def test_prepare_reports_images_without_a_face_and_leaves_the_data_alone(table, tmp_path, msdnn):
    before = sorted(tmp_path.rglob("*"))
    status, out, _ = msdnn(
        "prepare", "msdnn_fast_csv", "--cfg-options", f"data.data_root={tmp_path}"
    )
    assert (status, out.count("no face found, kept")) == (0, 61)
    assert sorted(tmp_path.rglob("*")) == before


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "msdnn_mm", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "leaderboard" in done.stdout and "numpy" not in done.stderr


def test_fewer_folds_leave_no_old_ones_behind(table, tmp_path, msdnn):
    command = ["split", table, "--out", tmp_path / "out", "--folds"]
    assert [msdnn(*command, *more)[0] for more in ([5], [3], [3, "--overwrite"])] == [0, 2, 0]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        f"fold_{number}" for number in range(3)
    ]


def test_prepare_lists_photos_with_several_faces(tmp_path, hopper, msdnn):
    pair = Image.new("RGB", (1024, 600))
    for left in (0, 512):
        pair.paste(hopper, (left, 0))
    for split, picture in {"train": hopper, "val": hopper, "test": pair}.items():
        picture.save(tmp_path / f"{split}.jpg")
        (tmp_path / f"{split}.csv").write_text(f"path,age\n{split}.jpg,77")
    out = msdnn("prepare", "msdnn_fast_csv", "--cfg-options", f"data.data_root={tmp_path}")[1]
    assert [line.split()[-1] for line in out.splitlines() if line.startswith("several")] == [
        "test.jpg"
    ]


def test_two_public_sets_subjects_are_different_people(tmp_path, msdnn):
    (tmp_path / "morph2_train.csv").write_text(",id_num,picture_num,age\n012345_01M22.jpg,1,1,6")
    (tmp_path / "morph2_test.csv").write_text(",id_num,picture_num,age\n012345_02M23.jpg,1,1,7")
    (tmp_path / "afad_test.csv").write_text("path,age\n39/111/12345-0.jpg,24")
    others = [tmp_path / f"{name}_test.csv" for name in ("afad", "morph2")]
    assert [msdnn("audit", tmp_path / "morph2_train.csv", other)[0] for other in others] == [0, 1]


@pytest.mark.parametrize("command", ["prepare", "audit"])
def test_a_configs_data_is_read_without_torch(command, tiny):
    program = "import sys; sys.modules['torch'] = None; from msdnn_mm.cli.main import main; main()"
    arguments = [sys.executable, "-c", program, command, "msdnn_fast_csv", "--cfg-options", *tiny]
    result = subprocess.run(arguments, capture_output=True, text=True)
    assert "train" in result.stdout, result.stderr
