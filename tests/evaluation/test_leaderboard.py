import csv
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from msdnn_mm.datasets.records import Record
from msdnn_mm.formats.predictions import Run

HOSTILE = "=1+<img src=x onerror=alert(1)>$x_{$ \\input|%"


def rows(path):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture
def board(tmp_path, msdnn):
    """Two seeds of ours, a leaking run, an outside CSV, and a run on another list."""
    labels = [{"subject": str(i // 2), "site": HOSTILE if i < 10 else "b"} for i in range(40)]
    records = [Record(f"faces/{i}.jpg", 10.0 + i, labels[i], "") for i in range(40)]
    ages, clean = (
        10.0 + np.arange(40),
        {"images": 40, "named": 40, "seen_person": 0, "same_file": 0, "identity_mae": None},
    )
    leak = clean | {"seen_person": 30, "identity_mae": 1.5}
    for index, (name, error, overlap, count) in enumerate(
        [
            ("ours", 2, clean, 40),
            ("ours", 4, clean, 40),
            (HOSTILE, -11, leak, 40),
            ("ours", 1, None, 30),
        ]
    ):
        about = {"name": name, "seed": index, "leak": overlap, "test_set": f"utkface {count}"}
        guesses = ages[:count] + error
        Run.of(records[:count], guesses, guesses[:, None] + [-3, 3], about).save(
            tmp_path / f"run/predictions/{index}.json"
        )
    lines = [f"C:\\data\\{i}.JPG;{10 + i};{16 + i},5" for i in reversed(range(40))]
    (tmp_path / "other tool.csv").write_text("\n".join(["Results", "File;Age;Predicted", *lines]))
    status, out, _ = msdnn(
        "leaderboard", tmp_path / "run", tmp_path / "other tool.csv", "--out", tmp_path / "out"
    )
    assert status == 0 and "constant guess" in out
    return tmp_path / "out"


def test_runs_are_ranked_within_their_list(board):
    ranked = [
        (r["test set"], r["model"], float(r["MAE"]), float(r["CS(5)"]))
        for r in rows(board / "leaderboard.csv")
    ]
    assert ranked == [
        ("utkface 30", "ours", 1, 100),
        ("utkface 30", "constant guess", 7.5, pytest.approx(100 / 3)),
        ("utkface 40", "ours", 3, 100),
        ("utkface 40", "other tool", 6.5, 0),
        ("utkface 40", "constant guess", 10, 25),
        ("utkface 40", f"'{HOSTILE}", 11, 0),
    ]
    assert "LEAK" in rows(board / "leaderboard.csv")[-1]["notes"]
    assert "MiVOLO" in (board / "published.csv").read_text(encoding="utf-8")
    assert {"model": "ours", "trained on": "", "utkface 30": "1.0", "utkface 40": "3.0"} in rows(
        board / "matrix.csv"
    )


def test_groups_have_counts_bias_and_coverage(board):
    groups = {(r["test set"], r["model"], r["group"]): r for r in rows(board / "groups.csv")}
    row = groups["utkface 40", "ours", "20 to 29"]
    assert [float(row[key]) for key in ("images", "bias", "coverage %", "width")] == [10, 3, 50, 6]
    assert groups["utkface 40", "other tool", "b"]["images"] == "30"


def test_names_stay_text_in_latex_and_markdown(board):
    latex = (board / "leaderboard.tex").read_text(encoding="utf-8")
    assert r"\$x\_\{\$ \textbackslash{}input\textbar{}\%" in latex
    assert r"\input" not in latex
    assert r"\<img src=x onerror=alert(1)\>\$x\_{\$ \\input\|" in (
        board / "leaderboard.md"
    ).read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_sorts_fits_a_phone_prints_and_fetches_nothing(board):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests = browser.new_page(viewport={"width": 375, "height": 700}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((board / "leaderboard.html").as_uri())
        table = page.locator("#s2 table").first
        for expected in (["3.00", "6.50", "10.00", "11.00"], ["11.00", "10.00", "6.50", "3.00"]):
            table.get_by_role("button", name="MAE").click()
            assert table.locator("td:nth-child(2)").all_inner_texts() == expected
        assert table.locator("td").first.inner_text() == HOSTILE
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [624] * 6
        assert len([url for url in requests if not url.startswith("data:")]) == 1
        page.set_viewport_size({"width": 720, "height": 1000})
        page.pdf()
        page.emulate_media(media="print")
        assert page.locator("details:not([open])").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 720


def test_an_earlier_leaderboard_is_kept_and_bad_runs_are_refused(board, msdnn, tmp_path):
    assert "--overwrite" in msdnn("leaderboard", tmp_path / "run", "--out", board)[2]
    (tmp_path / "gap.csv").write_text("path,age,prediction\na.jpg,3,\n")
    assert "row 2" in msdnn("leaderboard", tmp_path / "gap.csv")[2]
    saved = tmp_path / "run/predictions/0.json"
    text = saved.read_text()
    for changed, cause in (
        (text[:99], "damaged"),
        (text.replace('"version": 2', '"version": 3'), "Upgrade"),
    ):
        saved.write_text(changed)
        status, _, errors = msdnn("leaderboard", saved)
        assert status == 2 and cause in errors


def test_faces_are_in_the_page_only_when_asked(tmp_path, noise_photos, msdnn):
    noise_photos("a.jpg", "b.jpg")
    (tmp_path / "p.csv").write_text("path,age,prediction\na.jpg,3,4\nb.jpg,30,20\n")
    for out, flags, count in (("plain", [], 0), ("asked", ["--faces", tmp_path], 2)):
        msdnn("leaderboard", tmp_path / "p.csv", "--out", tmp_path / out, *flags)
        assert (tmp_path / out / "leaderboard.html").read_text(encoding="utf-8").count(
            'class="face"'
        ) == count


def test_repeated_rows_do_not_narrow_the_interval(tmp_path, msdnn):
    lines = [f"{i}.jpg,{20 + i},{20 + i + i % 7}\n" for i in range(30)]
    for name, times in (("once", 1), ("four times", 4)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "tool.csv").write_text(
            "".join(["path,age,prediction\n", *lines * times])
        )
    once, repeated = (msdnn("leaderboard", path)[1] for path in tmp_path.glob("*/tool.csv"))
    assert once == repeated and "30 images" in once
