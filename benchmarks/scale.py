"""Each command at a usual size and at ten times that, on synthetic images.

Usage: python benchmarks/scale.py [--images 16500]
"""

import argparse
import io
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from processes import hardware, measure

from msdnn_mm.datasets.records import Record, write_list
from msdnn_mm.evaluation.predictions import Run


def write_images(folder: Path, count: int) -> list[Record]:
    """Distinct small pictures, five to a person. Their content does not affect these timings."""
    random, records = np.random.default_rng(0), []
    for index in range(count):
        file = folder / "images" / str(index // 1000) / f"{index}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        stream = io.BytesIO()
        Image.fromarray(random.integers(256, size=(32, 32, 3), dtype=np.uint8)).save(stream, "JPEG")
        file.write_bytes(stream.getvalue())
        labels = {"subject": str(index // 5)}
        records.append(Record(file.name, int(random.integers(15, 41)), labels, "", str(file)))
    return records


def time_commands(folder: Path, records: list[Record], size: int) -> None:
    lists = {"train": records[:-200], "val": records[-200:-100], "test": records[-100:]}
    for split, part in lists.items():
        write_list(folder / f"{split}.csv", part)
    scored, random = records[: len(records) * 2 // 11], np.random.default_rng(0)
    for index in range(20):
        guesses = np.array([r.age for r in scored]) + random.normal(0, 5, len(scored))
        about = {"name": f"model {index // 2}", "seed": index}
        Run.of(scored, guesses, None, about).save(folder / "predictions" / f"{index}.json")
    photos = sorted({Path(record.file).parent for record in records[: len(records) // 16]})
    settings = ["--cfg-options", f"data.size={size}", "data.cropped=True"]
    one_step = ["train_cfg.max_epochs=1", "train_dataloader.num_batch_per_epoch=1"]
    commands = {
        "prepare": ["prepare", "msdnn_fast_csv", *settings],
        "train: start, one step, exit": [
            "train",
            "msdnn_fast_csv",
            "--no-validate",
            "--work-dir",
            folder / "run",
            *settings,
            *one_step,
        ],
        "audit": ["audit", *(folder / f"{split}.csv" for split in lists)],
        "split, after the audit": ["split", folder / "train.csv", "--out", folder / "split"],
        f"leaderboard, 20 runs of {len(scored)}": [
            "leaderboard",
            folder,
            "--out",
            folder / "board",
        ],
        f"predict --cropped, {len(photos)}000 files": [
            "predict",
            *photos,
            "--cropped",
            "--format",
            "csv",
        ],
    }
    for name, command in commands.items():
        where = {"MSDNN_DATA": folder, "MSDNN_CACHE": folder / "cache"}
        result = measure("-m", "msdnn_mm", *command, log=folder / "log", **where)
        print(f"  {name}: {result.seconds:.1f} s, {result.gigabytes:.2f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=16_500)
    parser.add_argument("--size", type=int, default=64, help="of the cached crops")
    options = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        records = write_images(Path(scratch), 10 * options.images)
        for count in (options.images, 10 * options.images):
            print(f"{count} images")
            time_commands(Path(scratch, str(count)), records[:count], options.size)


if __name__ == "__main__":
    main()
