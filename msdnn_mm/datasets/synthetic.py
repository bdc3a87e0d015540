"""Cartoon faces whose drawing follows their age, for the demo and tests. They are nobody."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from msdnn_mm.datasets.lists import write_list
from msdnn_mm.datasets.records import Record

_SIDE = 192


def draw_face(age: float, random: np.random.Generator) -> Image.Image:
    """With age the hair greys, the head lengthens, the eyes shrink and lines appear."""
    grown, old = min(age / 20, 1), age / 90
    skin = np.array([240, 200, 170]) * random.uniform(0.55, 1.05)
    hair = random.uniform(20, 70, 3) * (1 - old) + 235 * old
    picture = Image.new("RGB", (_SIDE, _SIDE), tuple(random.integers(60, 200, 3).tolist()))
    pen, (x, y) = ImageDraw.Draw(picture), _SIDE / 2 + random.uniform(-6, 6, 2)

    def oval(right: float, down: float, width: float, height: float, colour: np.ndarray) -> None:
        box = (x + right - width, y + down - height, x + right + width, y + down + height)
        pen.ellipse(box, tuple(colour.astype(int).tolist()))

    oval(0, -22, 72, 68, hair)
    oval(0, 10, 62 - 5 * grown, 58 + 18 * grown, skin)
    for side in (-24, 24):
        oval(side, 0, 13 - 2 * grown, 12 - 5 * grown, np.full(3, 250))
        oval(side, 0, 7 - 2 * grown, 7 - 2 * grown, np.full(3, 30))
    oval(0, 22, 5 + 3 * grown, 4 + 8 * grown, skin * 0.8)
    oval(0, 44 + 10 * grown, 18, random.uniform(3, 7), skin * [0.8, 0.4, 0.4])
    for line in range(int(age // 18)):
        oval(0, -18 - 8 * line, 34, 1, skin * 0.55)
    return picture.resize((_SIDE // 2,) * 2, Image.Resampling.LANCZOS)


def write_synthetic_set(folder: Path, counts: dict[str, int], seed: int = 0) -> None:
    """Draw ``counts[split]`` faces for each split, and list them in ``<split>.csv``."""
    random = np.random.default_rng(seed)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for split, count in counts.items():
        records = []
        for index in range(count):
            age = round(random.uniform(1, 90), 1)
            file = folder.resolve() / "images" / f"{split}_{index}.jpg"
            draw_face(age, random).save(file, quality=90)
            records.append(Record("", age, {"subject": file.stem}, "", str(file)))
        write_list(folder / f"{split}.csv", records)
