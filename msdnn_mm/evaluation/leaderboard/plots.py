"""A board's plots."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from msdnn_mm.evaluation.figures import can_draw, render
from msdnn_mm.evaluation.leaderboard.boards import Board, Entry
from msdnn_mm.evaluation.metrics import cumulative_score
from msdnn_mm.faces.drawing import draw_label, encode_picture
from msdnn_mm.faces.photos import read_photo

_MOST_LINES, _LONGEST_NAME = 10, 28
# A longer legend would hide lines, so it goes above them, in as many columns as fit.
_NAMES_INSIDE, _LETTERS_ACROSS = 3, 42
_FEWEST_IMAGES = 10
_WORST_FACES = 12


def board_plots(board: Board) -> dict[str, dict[str, bytes]]:
    """Each plot by its title, and then by its format."""
    drawings = {
        "Cumulative score": _cumulative,
        "Predicted against true age": _scatter,
        "Error by age": _by_age,
    }
    if any(run.about.get("validation") for entry in board.models for run in entry.runs):
        drawings["Training curves"] = _training
    return {title: render(partial(draw, board=board)) for title, draw in drawings.items()}


def worst_faces(board: Board, folder: Path) -> dict[str, bytes]:
    """The images on which the best model errs most. ``folder`` is where its paths start."""
    run, pictures = board.first_run, {}
    for index in np.argsort(-np.abs(run.predictions - run.ages))[:_WORST_FACES]:
        picture = read_photo(folder / run.paths[index])
        picture.thumbnail((192, 192))
        draw_label(picture, (0, 0), f"{run.predictions[index]:.0f} (true {run.ages[index]:g})")
        pictures[run.paths[index]] = encode_picture(picture, "PNG")
    return pictures


def _name(board: Board, entry: Entry) -> str:
    """A model's name, or its place in the ranking if no font can show the name."""
    name = entry.name
    if len(name) > _LONGEST_NAME:  # Names often differ only at their ends.
        name = f"{name[: _LONGEST_NAME // 2]}…{name[-_LONGEST_NAME // 2 :]}"
    place = next(row for row, other in enumerate(board.entries, 1) if other is entry)
    return name if can_draw(name) else f"row {place} of the ranking"


def _lines(axes: Axes, board: Board, draw: Callable[[Entry, tuple], None]) -> None:
    """Each of the best models in a colour of its own, with a legend."""
    shown = board.models[:_MOST_LINES]
    colours = [colormaps["tab10"](index) for index in range(len(shown))]
    for entry, colour in zip(shown, colours, strict=True):
        draw(entry, colour)
    handles = [Line2D([], [], color=colour) for colour in colours]
    names = [_name(board, entry) for entry in shown]
    place: dict[str, Any] = {}
    if len(shown) > _NAMES_INSIDE:
        columns = min(max(_LETTERS_ACROSS // max(map(len, names)), 1), 3)
        place = {"loc": "lower center", "bbox_to_anchor": (0.45, 1), "ncols": columns}
    axes.legend(handles, names, frameon=False, labelspacing=0.2, columnspacing=1, **place)
    axes.grid(alpha=0.3)


def _cumulative(axes: Axes, board: Board) -> None:
    def draw(entry: Entry, colour: tuple) -> None:
        scores = [cumulative_score(board.ages, entry.predictions, limit) for limit in range(16)]
        axes.plot(scores, color=colour)

    _lines(axes, board, draw)
    axes.set(xlabel="T (years)", ylabel="images within T (%)", xlim=(0, 15), ylim=(0, 100))


def _by_age(axes: Axes, board: Board) -> None:
    _, member, counts = np.unique(board.ages // 5, return_inverse=True, return_counts=True)
    centres, sparse = np.bincount(member, board.ages) / counts, counts < _FEWEST_IMAGES

    def draw(entry: Entry, colour: tuple) -> None:
        errors = np.bincount(member, np.abs(entry.errors).mean(axis=0)) / counts
        axes.plot(centres, errors, ".-", color=colour)
        axes.plot(centres[sparse], errors[sparse], "o", color=colour, markerfacecolor="white")

    _lines(axes, board, draw)
    hollow = f" (hollow: under {_FEWEST_IMAGES} images)" if sparse.any() else ""
    axes.set(xlabel=f"true age{hollow}", ylabel="MAE (years)", ylim=(0, None))


def _training(axes: Axes, board: Board) -> None:
    def draw(entry: Entry, colour: tuple) -> None:
        for curve in filter(None, (run.about.get("validation") for run in entry.runs)):
            axes.plot(*np.array(curve).T, ".-", color=colour)

    _lines(axes, board, draw)
    axes.set(xlabel="epoch", ylabel="validation MAE (years)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _scatter(axes: Axes, board: Board) -> None:
    run = board.first_run
    predictions = run.predictions.clip(0, 130)
    both = np.concatenate([run.ages, predictions])
    edges = np.arange(np.floor(both.min()) - 1.5, both.max() + 2)
    counts = np.histogram2d(predictions, run.ages, (edges, edges))[0]
    most = max(counts.max(), 2)
    extent = (edges[0], edges[-1], edges[0], edges[-1])
    image = axes.imshow(
        counts, norm=LogNorm(1, most), origin="lower", extent=extent, interpolation="none"
    )
    axes.plot(edges, edges, color="grey", linewidth=0.6)
    axes.set(xlabel="true age", ylabel=f"predicted by\n{_name(board, board.models[0])}")
    ticks = np.unique(np.geomspace(1, most, 5).round())
    axes.figure.colorbar(image, label="images", ticks=ticks, format="%g").minorticks_off()
