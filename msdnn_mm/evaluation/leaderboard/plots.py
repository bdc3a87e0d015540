"""A board's plots, as PNG files."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from msdnn_mm.evaluation.leaderboard.boards import Board, Entry
from msdnn_mm.evaluation.metrics import cumulative_score
from msdnn_mm.faces.drawing import draw_label, encode_picture
from msdnn_mm.faces.photos import read_photo

_MOST_LINES = 8
_FEWEST_IMAGES = 10
_WORST_FACES = 12
# Models' names are text: a dollar sign in one must not start a formula.
_STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


def board_plots(board: Board) -> dict[str, bytes]:
    """Each plot by its title."""
    drawings = {
        "Cumulative score": _cumulative,
        "Predicted against true age": _scatter,
        "Error by age": _by_age,
    }
    return {title: _render(draw, board, title) for title, draw in drawings.items()}


def worst_faces(board: Board, folder: Path) -> dict[str, bytes]:
    """The images on which the best model errs most. ``folder`` is where its paths start."""
    run, pictures = board.first_run, {}
    for index in np.argsort(-np.abs(run.predictions - run.ages))[:_WORST_FACES]:
        picture = read_photo(folder / run.paths[index])
        picture.thumbnail((192, 192))
        draw_label(picture, (0, 0), f"{run.predictions[index]:.0f} (true {run.ages[index]:g})")
        pictures[run.paths[index]] = encode_picture(picture, "PNG")
    return pictures


def _render(draw: Callable[[Axes, Board], None], board: Board, title: str) -> bytes:
    with rc_context(_STYLE):
        figure = Figure(figsize=(5.2, 4), dpi=120, layout="constrained")
        axes = figure.subplots()
        draw(axes, board)
        axes.set_title(f"{title}: {board.title}", fontsize=10)
        stream = io.BytesIO()
        figure.savefig(stream, format="png")
    return stream.getvalue()


def _lines(axes: Axes, board: Board, x: np.ndarray, curve: Callable[[Entry], object]) -> None:
    shown = board.models[:_MOST_LINES]
    lines = [axes.plot(x, np.array(curve(entry)), marker=".")[0] for entry in shown]
    axes.legend(lines, [entry.name[:50] for entry in shown], fontsize=7, frameon=False)
    axes.grid(alpha=0.3)


def _cumulative(axes: Axes, board: Board) -> None:
    limits = np.arange(16)
    _lines(
        axes,
        board,
        limits,
        lambda e: [cumulative_score(board.ages, e.predictions, t) for t in limits.tolist()],
    )
    axes.set(xlabel="T (years)", ylabel="images within T (%)", xlim=(0, 15), ylim=(0, 100))


def _by_age(axes: Axes, board: Board) -> None:
    _, member, counts = np.unique(board.ages // 5, return_inverse=True, return_counts=True)
    # A band of one or two images would set the scale for all the others.
    weights = np.where(counts >= min(_FEWEST_IMAGES, np.median(counts)), 1 / counts, np.nan)
    centres = np.bincount(member, board.ages) / counts
    _lines(axes, board, centres, lambda e: np.bincount(member, np.abs(e.errors).mean(0)) * weights)
    axes.set(xlabel="true age", ylabel="MAE (years)", ylim=(0, None))


def _scatter(axes: Axes, board: Board) -> None:
    run = board.first_run
    both = np.concatenate([run.ages, run.predictions.clip(0, 130)])
    edges = np.arange(np.floor(both.min()) - 1.5, both.max() + 2)
    image = axes.hist2d(run.ages, both[len(run.ages) :], bins=(edges, edges), norm=LogNorm(1))[3]
    axes.plot(edges, edges, color="grey", linewidth=0.8)
    axes.set(xlabel="true age", ylabel=f"predicted by {board.models[0].name[:40]}")
    axes.figure.colorbar(image, label="images", format="%g")
