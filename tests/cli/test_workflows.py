import re
import subprocess
import sys

import pytest

from msdnn_mm.evaluation.runs import find_prediction_files, read_run

LAYOUTS = {
    "morph2": (
        "Album2/{n:06}_01M{age}.JPG",
        ",id_num,picture_num,age",
        "{n:06}_01M{age}.jpg,{n},1,{stored}",
        16,
    ),
    "cacd": (
        "CACD2000/{age}_Zoë_N{n}_0001.jpg",
        ",file,age",
        "{n},{age}_Zoë_N{n}_0001.jpg,{stored}",
        14,
    ),
    "afad": (
        "AFAD-Full/{age}/111/{n}-0.jpg",
        "file,path,age,gender",
        "{n}-0.jpg,{age}/111/{n}-0.jpg,{stored},male",
        15,
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_papers_configs_run_from_each_sets_own_layout(
    tmp_path, hopper, tiny_model, msdnn, monkeypatch, name
):
    home = tmp_path / "it's a \\ folder"
    monkeypatch.setenv("MSDNN_DATA", str(home))
    file, header, row, offset = LAYOUTS[name]
    (home / "coral_splits").mkdir(parents=True)
    for split, numbers in {"train": (1, 2, 3), "valid": (4,), "test": (5, 1)}.items():
        fields = [
            {"n": n, "age": 20 + n + len(split), "stored": 20 + n + len(split) - offset}
            for n in numbers
        ]
        for values in fields:
            path = home / name / file.format(**values)
            path.parent.mkdir(parents=True, exist_ok=True)
            hopper.rotate(values["age"] - 25).save(path)
        lines = [header, *(row.format(**values) for values in fields)]
        (home / f"coral_splits/{name}_{split}.csv").write_text("\n".join(lines), encoding="utf-8")
    options = ["--work-dir", tmp_path / "run", "--cfg-options", *tiny_model]
    assert msdnn("train", f"msdnn_effnet_{name}", *options)[0] == 0
    assert msdnn("test", f"msdnn_effnet_{name}", tmp_path / "run", *options)[0] == 0
    run = read_run(*find_prediction_files([tmp_path]))
    assert (sorted(run.ages), run.about["no_face"], run.about["leak"]["seen_person"]) == (
        [25, 29],
        0,
        1,
    )


def test_the_demo_beats_the_constant_guess_and_ends_on_a_real_photo():
    out = subprocess.check_output([sys.executable, "-m", "msdnn_mm", "demo"], text=True)
    ours, constant = (
        float(re.search(rf"^{row} +([\d.]+)", out, re.M)[1])
        for row in ("demo_synthetic", "constant guess")
    )
    assert ours < constant / 3
    assert out.rstrip().endswith("grace_hopper.jpg")
