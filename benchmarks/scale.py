"""Each command and the Python API at a small size, a usual one and ten times that.

Usage: python benchmarks/scale.py [--images 165 16500 165000]. It needs no data.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import Image
from processes import hardware, measure

from msdnn_mm.datasets.lists import write_list
from msdnn_mm.datasets.records import Record
from msdnn_mm.formats.predictions import Run

CONFIG = "msdnn_fast_csv"
API = """
import pathlib, sys
from msdnn_mm import AgeEstimator
AgeEstimator().predict(list(pathlib.Path(sys.argv[1]).iterdir()))
"""


def write_images(folder: Path, count: int) -> list[Record]:
    """Distinct small pictures of noise, five to a person, which stand for ready crops."""
    random, records = np.random.default_rng(0), []
    for index in range(count):
        file = folder / "images" / str(index // 1000) / f"{index}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(256, size=(32, 32, 3), dtype=np.uint8)).save(file)
        labels = {"subject": str(index // 5)}
        records.append(Record(file.name, int(random.integers(15, 41)), labels, "", str(file)))
    return records


def write_inputs(folder: Path, count: int) -> None:
    """A table of ``count`` crops, a hundredth as many real photos, and twenty runs' predictions."""
    records = write_images(folder, count)
    write_list(folder / "all.csv", records)
    (folder / "photos").mkdir()
    for index in range(max(count // 100, 1)):
        shutil.copy(get_sample_data("grace_hopper.jpg", False), folder / f"photos/{index}.jpg")
    scored, random = records[: count * 2 // 11], np.random.default_rng(0)
    for index in range(20):
        guesses = np.array([r.age for r in scored]) + random.normal(0, 5, len(scored))
        about = {"name": f"model {index // 2}", "seed": index}
        Run.of(scored, guesses, None, about).save(folder / f"runs/predictions/{index}.json")


def time_commands(folder: Path, size: int) -> None:
    run, lists, model = folder / "run", folder / "lists", folder / "model.onnx"
    options = [f"data.size={size}", "data.cropped=True", "model.backbone.pretrained=False"]
    options += ["train_cfg.max_epochs=1", "train_dataloader.num_batch_per_epoch=1"]
    # The validation set is read, as at any start, but the run ends after one batch of it.
    options += ["val_dataloader.num_batch_per_epoch=1", "val_dataloader.batch_size=8"]
    settings = ["--cfg-options", *options]
    commands = {
        "split, from nothing": ["split", folder / "all.csv", "--out", lists],
        "audit": ["audit", *(lists / f"{split}.csv" for split in ("train", "val", "test"))],
        "prepare": ["prepare", CONFIG, *settings],
        "train: start, one step, exit": ["train", CONFIG, "--work-dir", run, *settings],
        "test, on a fifth": ["test", CONFIG, run, "--work-dir", run, *settings],
        "export": ["export", run, model],
        "leaderboard, 20 runs of 2/11": ["leaderboard", folder / "runs", "--out", folder / "board"],
        "predict --cropped": ["predict", folder / "images", "--cropped", "--model", model],
        "predict, photos": ["predict", folder / "photos", "--out", folder / "photos" / "ages.csv"],
    }
    processes = {name: ["-m", "msdnn_mm", *words] for name, words in commands.items()}
    for name, words in ({"Python, photos": ["-c", API, folder / "photos"]} | processes).items():
        # Each command that reads pictures for repeats starts without another's thumbnails.
        cache = folder / (name if name == "audit" else "cache")
        result = measure(*words, log=folder / "log", MSDNN_DATA=folder, MSDNN_CACHE=cache)
        print(f"  {name}: {result.seconds:.1f} s, {result.gigabytes:.2f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="+", default=[165, 16_500, 165_000])
    parser.add_argument("--size", type=int, default=64, help="of the cached crops")
    options = parser.parse_args()
    print(hardware())
    for count in options.images:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{count} images")
            write_inputs(Path(scratch), count)
            time_commands(Path(scratch), options.size)


if __name__ == "__main__":
    main()
