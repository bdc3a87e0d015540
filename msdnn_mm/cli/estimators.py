"""The options of the commands that estimate ages."""

import argparse
import warnings

from PIL import Image

from msdnn_mm.datasets.records import ADULT_AGE
from msdnn_mm.formats.calibration import DEFAULT_LEVEL
from msdnn_mm.inference.estimator import AgeEstimator


def add_estimator_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--model",
        default="shipped",
        help="shipped (the default), large, an exported model, a checkpoint or a work folder",
    )
    add("--level", type=float, default=DEFAULT_LEVEL, help="of the intervals (default 0.9)")
    add(
        "--at-least",
        type=float,
        default=ADULT_AGE,
        metavar="AGE",
        help="give the probability of this age or over (default 18)",
    )
    add("--min-face", type=float, metavar="PIXELS", help="the smallest face to look for")
    add("--device", help="cpu or cuda")


def open_estimator(options: argparse.Namespace) -> AgeEstimator:
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # We have our own limit.
    estimator = AgeEstimator(
        options.model, level=options.level, min_face=options.min_face, device=options.device
    )
    estimator.evidence.note(options.at_least)  # It refuses an age that is no number.
    return estimator
