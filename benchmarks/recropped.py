"""How well the audit finds a photo under another crop, and how long the comparison takes.

Usage: python benchmarks/recropped.py [--sheet weakest.png] [--faces 165000]
It reads the lists below from $MSDNN_DATA. The sheet shows their faces, so keep it to yourself.
"""

import argparse
import io
import tempfile
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from processes import hardware

from msdnn_mm.datasets.face_matching import SIDE, likeness, matching_faces
from msdnn_mm.datasets.face_repeats import find_face_repeats, read_faces
from msdnn_mm.datasets.locate import read_located
from msdnn_mm.datasets.pictures import identify
from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.datasets.repeats import find_repeats, linked_groups
from msdnn_mm.faces.detector import FaceDetector
from msdnn_mm.faces.framing import standard_template
from msdnn_mm.faces.photos import read_photo
from msdnn_mm.faces.warping import Square
from msdnn_mm.locations import data_home

LISTS = {
    "utkface": ("train", "val"),
    "aaf": ("train", "val"),
    "wiki": ("train", "val"),
    "afad": ("train",),
    "fgnet": ("all",),
}
RANDOM = np.random.default_rng(0)


def cut(
    photo: Image.Image, landmarks: np.ndarray, margin: float, degrees: float = 0
) -> Image.Image:
    """A square round the face, a little off centre, as another tool would cut it."""
    square = Square.fitted(np.array(standard_template(margin)), landmarks)
    centre = square.place(0.5 + 0.58j + complex(*RANDOM.uniform(-0.03, 0.03, 2)) / (1 + 2 * margin))
    top = square.top * RANDOM.uniform(0.95, 1.05) * np.exp(1j * np.radians(degrees))
    return Square(centre - top * (0.5 + 0.5j), top).cut(photo, round(abs(top)))


def saved(picture: Image.Image, side: int, quality: int = 75, kind: str = "JPEG") -> Image.Image:
    picture = picture.resize((side, side), Image.Resampling.LANCZOS)
    picture.save(stream := io.BytesIO(), kind, quality=quality)
    return read_photo(stream.getvalue())


def chip(photo: Image.Image, landmarks: np.ndarray, degrees: float = 0) -> Image.Image:
    """As tight as UTKFace's."""
    return saved(cut(photo, landmarks, -0.1, degrees), 200)


def recoloured(picture: Image.Image) -> Image.Image:
    gains, gammas = RANDOM.uniform(0.8, 1.2, 3), RANDOM.uniform(0.6, 1.5, 3)
    pixels = 255 * gains * (np.asarray(picture) / 255) ** gammas
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


RECROPS: dict[str, Callable[[Image.Image, np.ndarray], Image.Image]] = {
    "tight chip": chip,
    "mirrored": lambda *face: ImageOps.mirror(chip(*face)),
    "turned 10 degrees": lambda *face: chip(*face, RANDOM.choice([-10, 10])),
    "grey": lambda *face: chip(*face).convert("L").convert("RGB"),
    "recoloured": lambda *face: recoloured(chip(*face)),
    "64 px, JPEG quality 30": lambda *face: saved(chip(*face), 64, 30),
    "35 px face": lambda *face: saved(cut(*face, 0.32), 64),
    "35 px face, WebP quality 50": lambda *face: saved(cut(*face, 0.32), 64, 50, "WEBP"),
}


def read_lists() -> list[Record]:
    """All records, each with the name of its set as its origin."""
    records = [
        record._replace(origin=name)
        for name, splits in LISTS.items()
        for split in splits
        for record in read_located(data_home() / name / f"{split}.csv").checked()
    ]
    return identify(Listing(records)).checked()


def write_recrops(records: list[Record], folder: Path) -> tuple[list[int], list[Record]]:
    """The places of some raw photos, and one recrop of each, so that none helps to find another."""
    places = [index for index, record in enumerate(records) if record.origin == "fgnet"]
    places += [index for index, record in enumerate(records) if record.origin == "aaf"][::6]
    detector, originals, recrops = FaceDetector(), [], []
    for place in places:
        photo = read_photo(records[place].file)
        if face := detector.main_face(photo):
            name, file = list(RECROPS)[len(recrops) % len(RECROPS)], folder / f"{place}.bmp"
            RECROPS[name](photo, face.landmarks).save(file)
            originals.append(place)
            recrops.append(Record(file.name, 0, {}, name, str(file)))
    return originals, identify(Listing(recrops)).checked()


def print_recall(originals: list[int], recrops: list[Record], groups: np.ndarray) -> None:
    found = groups[originals] == groups[-len(recrops) :]
    for name in RECROPS:
        own = found[[recrop.origin == name for recrop in recrops]]
        print(f"  {name}: {own.sum()} of {len(own)}")
    print(f"  all: {found.sum()} of {len(found)}")


def new_matches(records: list[Record], pairs: np.ndarray) -> list[tuple[Record, Record]]:
    """One pair for each two groups that whole pictures keep apart, and faces join."""
    crops = linked_groups(len(records), find_repeats(records).tolist())
    joined = {frozenset(crops[pair]): (records[pair[0]], records[pair[1]]) for pair in pairs}
    return [pair for groups, pair in joined.items() if len(groups) == 2]


def write_sheet(matches: list[tuple[Record, Record]], file: Path) -> None:
    """The 60 weakest matches, side by side."""

    def score(pair: tuple[Record, Record]) -> float:
        one, other = read_faces(pair)[1]
        return likeness(np.stack([one, one]), np.stack([other, other[:, ::-1]])).max()

    sheet, side = Image.new("RGB", (1260, 1050), "white"), 100
    for index, pair in enumerate(sorted(matches, key=score)[:60]):
        for half, record in enumerate(pair):
            picture = ImageOps.contain(read_photo(record.file), (side, side))
            sheet.paste(picture, (index % 6 * 210 + half * side, index // 6 * 105))
    sheet.save(file)


def time_comparison(count: int) -> None:
    """On thumbnails so alike that each has every candidate checked, which is the slowest case."""
    common = RANDOM.integers(160, size=(SIDE, SIDE), dtype=np.uint8)
    thumbnails = common + RANDOM.integers(96, size=(count, SIDE, SIDE), dtype=np.uint8)
    tracemalloc.start()
    wall, cpu = time.perf_counter(), time.process_time()
    matching_faces(thumbnails)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    gigabytes = (tracemalloc.get_traced_memory()[1] + thumbnails.nbytes) / 1e9
    print(f"Comparing {count} faces: {wall:.0f} s, {cpu:.0f} s of CPU, {gigabytes:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sheet", type=Path, help="write the weakest matches to this picture")
    parser.add_argument("--faces", type=int, default=165_000, help="how many to time")
    options = parser.parse_args()
    print(hardware())
    records = read_lists()
    with tempfile.TemporaryDirectory() as scratch:
        originals, recrops = write_recrops(records, Path(scratch))
        pairs = find_face_repeats(records + recrops)
    print(f"Recrops found among {len(records)} pictures")
    print_recall(originals, recrops, linked_groups(len(records) + len(recrops), pairs.tolist()))
    matches = new_matches(records, pairs[pairs.max(axis=1) < len(records)])
    print(f"{len(matches)} matches in the lists that whole pictures don't show")
    for (one, other), count in Counter((a.origin, b.origin) for a, b in matches).most_common():
        print(f"  {one} and {other}: {count}")
    if options.sheet:
        write_sheet(matches, options.sheet)
    time_comparison(options.faces)


if __name__ == "__main__":
    main()
