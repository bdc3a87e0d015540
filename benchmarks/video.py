"""Whether people in video are kept apart, and how fast a 1080p file is read.

Usage: MSDNN_DATA=... python benchmarks/video.py people | speed [MINUTES]
The videos are made of FG-NET's photos and dlib's, which move, flicker and blur. No head turns.
"""

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageEnhance, ImageFilter
from processes import hardware, measure

from msdnn_mm import AgeEstimator, Person
from msdnn_mm.datasets.names import FGNET_NAMES
from msdnn_mm.faces.photos import find_photos, read_photo
from msdnn_mm.inference.video.tracker import LOOKS_PER_SECOND
from msdnn_mm.locations import data_home

TRIALS, STEPS, SIZE = 25, 16, (640, 360)
CLIP_SECONDS, RATE = 20, 30
random = np.random.default_rng(0)


def scene(backdrop: Image.Image, placed: Iterable[tuple[Image.Image, float]]) -> Image.Image:
    """Portraits at distances from the middle, each a little turned, and the whole spoiled."""
    frame = backdrop.copy()
    for portrait, offset in placed:
        card = portrait.resize((round(200 * portrait.width / portrait.height), 200))
        card = card.rotate(random.normal(0, 4), Image.Resampling.BILINEAR)
        frame.paste(card, (round((SIZE[0] - card.width) / 2 + offset), 80))
    frame = frame.filter(ImageFilter.GaussianBlur(random.exponential(0.5)))
    return ImageEnhance.Brightness(frame).enhance(random.uniform(0.85, 1.1))


def follow(estimator: AgeEstimator, frames: Iterable[Image.Image]) -> list[Person]:
    tracker = estimator.tracker()
    for index, frame in enumerate(frames):
        tracker.update(frame, index / LOOKS_PER_SECOND)
    return tracker.people()


def verdict(people: list[Person], ages: list[float]) -> str:
    """Against the ages that the same photos get when they are still and alone."""
    if len(people) != len(ages):
        return "too few people" if len(people) < len(ages) else "too many people"
    errors = np.subtract(sorted(person.age for person in people), sorted(ages))
    return "right" if (np.abs(errors) < 3 + 0.2 * np.sort(ages)).all() else "an age moved"


def count_people() -> None:
    estimator, offsets = AgeEstimator(), np.linspace(-220, 220, STEPS)
    labelled = [(FGNET_NAMES.labels(str(p)), p) for p in find_photos(data_home() / "fgnet")]
    children = [(own["subject"], path) for own, path in labelled if int(own["age"]) < 13]
    adults = [(own["subject"], path) for own, path in labelled if int(own["age"]) >= 20]
    backdrops = [read_photo(path) for path in find_photos(data_home() / "no_people")]
    tallies: dict[str, Counter[str]] = {}
    for pair, others in (("a child and an adult", children), ("two adults", adults)):
        for _ in range(TRIALS):
            subject, path = adults[random.integers(len(adults))]
            strangers = [file for own, file in others if own != subject]
            one, other = read_photo(path), read_photo(strangers[random.integers(len(strangers))])
            here, there = (backdrops[i].resize(SIZE) for i in random.choice(len(backdrops), 2))
            ages = [faces[0].age for faces in estimator.predict([one, other])]
            half = range(STEPS // 2)
            cases = {
                f"{pair} cross": [scene(here, [(other, x), (one, -x)]) for x in offsets],
                f"{pair}, a cut between": [scene(here, [(one, 0)]) for _ in half]
                + [scene(there, [(other, 0)]) for _ in half],
                f"{pair}, swapped in one scene": [
                    scene(here, [(portrait, 0)]) for portrait in (one, other) for _ in half
                ],
                "one person walks": [scene(here, [(other, x)]) for x in offsets],
            }
            for name, frames in cases.items():
                expected = ages[1:] if name.startswith("one") else ages
                tallies.setdefault(name, Counter())[
                    verdict(follow(estimator, frames), expected)
                ] += 1
    nobody = ([scene(each.resize(SIZE), []) for _ in range(STEPS // 2)] for each in backdrops[::5])
    tallies["nobody"] = Counter(verdict(follow(estimator, frames), []) for frames in nobody)
    for name, tally in tallies.items():
        print(f"{name}: {dict(tally.most_common())}")


def panned(photo: Image.Image) -> Iterator[av.VideoFrame]:
    """1080p frames of a slow pan, with a sensor's grain."""
    grain = random.integers(-3, 4, (1280, 2120, 1), np.int16)
    pixels = np.asarray(photo.resize((2120, 1590), Image.Resampling.BICUBIC))
    for step in range(RATE * CLIP_SECONDS // 4):
        down, across = random.integers(200, size=2)
        frame = pixels[50:1130, step : step + 1920] + grain[down:, across:][:1080, :1920]
        yield av.VideoFrame.from_ndarray(frame.clip(0, 255).astype(np.uint8))


def write_videos(short: Path, long: Path, minutes: int) -> None:
    """A clip of four group photos at a phone's bit rate, and the same repeated."""
    with av.open(str(short), "w") as container:
        stream = container.add_stream("h264", RATE, {"preset": "veryfast", "b": "12M"})
        stream.codec_context.width, stream.codec_context.height = 1920, 1080
        for path in list(find_photos(data_home() / "group_photos"))[:4]:
            for frame in panned(read_photo(path)):
                container.mux(stream.encode(frame))
        container.mux(stream.encode())
    listing = short.with_suffix(".txt")
    listing.write_text(f"file {short.name}\n" * (60 * minutes // CLIP_SECONDS))
    with av.open(str(listing), format="concat") as source, av.open(str(long), "w") as container:
        stream = container.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.dts is not None:
                packet.stream = stream
                container.mux(packet)


def time_files(minutes: int) -> None:
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        short, long, log = (Path(folder, name) for name in ("short.mp4", "long.mp4", "log"))
        write_videos(short, long, minutes)
        for name, seconds, arguments in (
            (f"{CLIP_SECONDS} s", CLIP_SECONDS, [short]),
            ("with --draw", CLIP_SECONDS, [short, "--draw", Path(folder, "drawn")]),
            (f"{minutes} minutes", 60 * minutes, [long]),
        ):
            run = measure("-m", "msdnn_mm", "predict", *arguments, "--format=jsonl", log=log)
            people = len(json.loads(log.read_text())["people"])
            print(
                f"{name}: {seconds / run.seconds:.1f} times real time, {run.gigabytes:.2f} GB, "
                f"{people} people",
                flush=True,
            )


if __name__ == "__main__":
    if sys.argv[1:] == ["people"]:
        count_people()
    else:
        time_files(int(sys.argv[2]) if sys.argv[2:] else 60)
