import csv
import re
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

from msdnn_mm.cli.leaderboard import publish
from msdnn_mm.datasets.records import Record
from msdnn_mm.evaluation.leaderboard import plots
from msdnn_mm.evaluation.leaderboard.boards import make_boards
from msdnn_mm.formats.predictions import Run

HOSTILE = "=1+<img src=x onerror=alert(1)>$x_{$ \\input|%"


def rows(path):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """Two seeds of ours, a leaking run, an outside CSV, and a run on another list."""
    tmp_path = tmp_path_factory.mktemp("board")
    labels = [
        {"subject": str(i // 2), "site": HOSTILE if i < 10 else "b", "race": str(i % 2)}
        for i in range(40)
    ]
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
    publish([tmp_path / "run", tmp_path / "other tool.csv"], tmp_path / "out", overwrite=False)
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
    assert groups["utkface 40", "ours", "Black"]["images"] == "20"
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
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [627] * 6
        assert len([url for url in requests if not url.startswith("data:")]) == 1
        page.set_viewport_size({"width": 1000, "height": 700})
        published = page.locator(".scroll").last
        assert published.evaluate("table => table.scrollWidth <= table.clientWidth")
        page.set_viewport_size({"width": 720, "height": 1000})
        page.pdf()
        page.emulate_media(media="print")
        assert page.locator("details:not([open])").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 720


def test_an_earlier_leaderboard_is_kept_and_bad_runs_are_refused(board, msdnn, tmp_path):
    shutil.copytree(board.parent / "run", tmp_path / "run")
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


def test_a_ranking_is_ready_for_a_paper(board):
    latex = (board / "tables/utkface-40-ranking.tex").read_text(encoding="utf-8")
    for part in (
        r"\label{tab:utkface-40-ranking}",
        r"\toprule",
        r"\textbf{3.00} $\pm$ 1.41",
        "(LEAK)",
    ):
        assert part in latex
    assert not re.search(r"\b[0-9a-f]{8}\b", latex)
    figure = (board / "plots/2_error_by_age.pdf").read_bytes()
    assert b"/MediaBox [ 0 0 237.6 " in figure and b"/Type3" not in figure
    assert "utkface" not in (board / "plots/2_error_by_age.svg").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
def test_every_table_compiles(board, tmp_path):
    inputs = "".join(rf"\input{{{path}}}\clearpage" for path in sorted(board.glob("tables/*.tex")))
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + inputs + r"\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, input=b"", check=True)
    labels = re.findall(r"newlabel\{(tab:.*?)\}", (tmp_path / "paper.aux").read_text())
    assert len(set(labels)) == len(list(board.glob("tables/*.tex"))) > 10


@pytest.mark.filterwarnings("error")
def test_plots_of_a_small_list_keep_rare_ages_and_show_no_raw_text():
    ages = np.array([30.0] * 126 + [90, 91])
    records = [Record(f"{index}.jpg", age, {}, "") for index, age in enumerate(ages)]
    about = {"name": "年齢モデル", "validation": [[1, 9.0], [2, 7.0]]}
    (board,) = make_boards([Run.of(records, np.full(128, 31.0), None, about)])
    drawn = plots.board_plots(board)
    assert "Training curves" in drawn
    assert not any(b"mathdefault" in figure["svg"] for figure in drawn.values())
    plots._by_age(axes := Figure().subplots(), board)
    assert axes.lines[0].get_ydata().tolist() == [1, 59.5]


def test_ranges_are_scored_in_the_log_and_on_the_board(tmp_path, synthetic, make_runner, msdnn):
    data = shutil.copytree(synthetic, tmp_path / "data")
    for table in data.glob("*.csv"):
        decades = [(row["path"], int(float(row["age"]) // 30 * 30)) for row in rows(table)]
        table.write_text("path,age\n" + "".join(f"{p},{low}-{low + 29}\n" for p, low in decades))
    make_runner(tmp_path, f"data.data_root={data}").train()
    metrics = make_runner(tmp_path, f"data.data_root={data}", load_from=str(tmp_path)).test()
    assert 0 < metrics["age/exact"] < metrics["age/one_off"]
    out = msdnn("leaderboard", tmp_path)[1]
    assert re.search(rf" {metrics['age/exact']:.1f} +{metrics['age/one_off']:.1f} ", out)
