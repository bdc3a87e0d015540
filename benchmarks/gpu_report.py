"""Training and testing against stock MMPretrain, as the tables in docs/results.md.

Usage: make gpu-report. It draws its own faces, and needs no network. On a CPU it runs far smaller.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import torch
from processes import ROOT, hardware, last_logged, measure

from msdnn_mm.datasets.synthetic import draw_face
from msdnn_mm.engine.configs import load_config
from msdnn_mm.engine.data import RunData
from msdnn_mm.utils.parallel import usable_cores

ON_GPU = torch.cuda.is_available()
# Each model's title and training batch. Tests have batches of 32.
MODELS = {
    "mobilenetv3": ("MobileNetV3", 32),
    "effnet": ("EfficientNet", 32),
    "fast": ("fast recipe", 64),
}
TEST_BATCH = 32
TRAIN_IMAGES, TEST_IMAGES = (6_400, 4_800) if ON_GPU else (256, 96)
_WARM_UP_SHARE = 0.25
_UTKFACE_SIDE = 200


@dataclass(frozen=True)
class Side:
    """One way to run a model, for enough ``epochs`` to give a few steady seconds."""

    name: str
    config: Path
    options: Sequence[str]
    epochs: int = 1
    flags: Sequence[str] = ()
    is_tested: bool = True


def sides_of(model: str, ours_options: Sequence[str]) -> list[Side]:
    """Stock's ways first, and ours last."""
    workers = [
        f"{s}_dataloader.num_workers={max(usable_cores() - 2, 2)}" for s in ("train", "test")
    ]
    stock = Side("stock", ROOT / f"benchmarks/stock_{model}.py", workers)
    ours = Side("ours", ROOT / f"configs/msdnn_{model}_utkface.py", ours_options)
    if not ON_GPU:
        return [stock, ours]
    return [
        stock,
        replace(stock, name="stock with `--amp`", flags=["--amp"], is_tested=False),
        replace(ours, name="ours, no graphs", options=[*ours_options, "cuda_graphs=False"]),
        replace(ours, name="ours, graphs", options=[*ours_options, "cuda_graphs=auto"], epochs=6),
    ]


def write_faces(folder: Path) -> None:
    """Drawn faces, in files like UTKFace's."""
    folder.mkdir()
    with ProcessPoolExecutor(usable_cores()) as pool:
        numbers = range(TRAIN_IMAGES + TEST_IMAGES + TEST_BATCH)
        rows = iter(pool.map(partial(_write_face, folder), numbers, chunksize=200))
        for split, count in (("train", TRAIN_IMAGES), ("test", TEST_IMAGES), ("val", TEST_BATCH)):
            lines = ["path,age", *(next(rows) for _ in range(count))]
            (folder / f"{split}.csv").write_text("\n".join(lines))


def _write_face(folder: Path, number: int) -> str:
    random = np.random.default_rng(number)
    age = round(random.uniform(1, 90))
    name = f"{age}_0_0_{number}.jpg"
    draw_face(age, random).resize((_UTKFACE_SIDE,) * 2).save(folder / name)
    return f"{name},{age}"


@contextmanager
def gpu_load() -> Iterator[dict[float, int]]:
    """Fills in, by time, the driver's percentage of the time in which a kernel ran."""
    samples: dict[float, int] = {}
    if not ON_GPU:
        yield samples
        return
    command = ["nvidia-smi", f"--id=GPU-{torch.cuda.get_device_properties(0).uuid}", "-lms", "100"]
    command += ["--query-gpu=timestamp,utilization.gpu", "--format=csv,noheader,nounits"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            yield samples
        finally:
            watcher.terminate()
        for moment, busy in re.findall(r"(.+), (\d+)\n", watcher.communicate()[0]):
            samples[datetime.strptime(moment, "%Y/%m/%d %H:%M:%S.%f").timestamp()] = int(busy)


@dataclass(frozen=True)
class Result:
    """Images/s in training and in the test loop, the GPU's load, and the other seconds of a run."""

    train: float
    busy: float | None
    overhead: float
    test: float | None


def run_side(side: Side, batch: int, work: Path) -> Result:
    steps = side.epochs * TRAIN_IMAGES // batch
    window = int(steps * (1 - _WARM_UP_SHARE))
    # Random weights cost the same as pretrained ones, and need no download.
    options = ["model.backbone.pretrained=False", f"train_cfg.max_epochs={side.epochs}"]
    options += [f"default_hooks.checkpoint.interval={side.epochs}"]
    options += [f"log_processor.window_size={window}", "log_processor.num_digits=6"]
    settings = ["--work-dir", work, "--cfg-options", *options, *side.options]
    log = work.with_suffix(".log")
    run = partial(measure, log=log)
    with gpu_load() as load:
        whole = run(ROOT / "tools/train.py", side.config, "--no-validate", *side.flags, *settings)
    step_seconds = last_logged(work, "time")
    end = max(work.glob("*/vis_data/scalars.json")).stat().st_mtime
    busy = [share for moment, share in load.items() if end - window * step_seconds < moment < end]
    test = None
    if side.is_tested:
        run(ROOT / "tools/test.py", side.config, work / f"epoch_{side.epochs}.pth", *settings)
        test = TEST_BATCH / float(re.findall(r"age/mae.* time: ([\d.]+)", log.read_text())[-1])
    return Result(
        batch / step_seconds,
        statistics.mean(busy) if busy else None,
        whole.seconds - steps * step_seconds,
        test,
    )


def print_rows(title: str, results: dict[str, Result]) -> None:
    stock = [result for name, result in results.items() if name.startswith("stock")]
    train, test = max(r.train for r in stock), max(r.test or 0 for r in stock)
    for name, result in results.items():
        cells = [f"{title}, {name}", f"{result.train:,.0f}", f"{result.train / train:.1f}"]
        cells += ["" if result.busy is None else f"{result.busy:.0f}", f"{result.overhead:.0f}"]
        cells += [f"{result.test:,.0f}", f"{result.test / test:.1f}"] if result.test else ["", ""]
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--ours", nargs="+", default=[], help="such as compile_mode=default")
    options, start = parser.parse_args(), time.perf_counter()
    print(hardware(), end="\n\n")
    print("| | training images/s | ratio | GPU busy % | other seconds | test images/s | ratio |")
    print("| --- |" + " ---: |" * 6)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ.update(MSDNN_DATA=folder, MSDNN_CACHE=str(scratch / "cache"))
        write_faces(scratch / "utkface")
        for model in options.models:
            (title, batch), sides = MODELS[model], sides_of(model, options.ours)
            RunData.of_config(load_config(str(sides[-1].config), [])).cropped()
            results = {
                side.name: run_side(side, batch, scratch / f"{model}-{index}")
                for index, side in enumerate(sides)
            }
            print_rows(title, results)
    print(f"\nThe timings took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
