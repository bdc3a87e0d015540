"""Training and testing against stock MMPretrain, in turns, each as a whole process.

Usage: MSDNN_DATA=... python benchmarks/train_speed.py. It needs UTKFace.
"""

import argparse
import re
import tempfile
import time
from itertools import islice
from pathlib import Path

import torch
from processes import ROOT, hardware, last_logged, measure

from msdnn_mm.engine.configs import load_config
from msdnn_mm.engine.data import RunData
from msdnn_mm.engine.sources import spelled_out

BATCH = 32
WARM_UP_STEPS = 4


def compare_model(name: str, steps: int, options: argparse.Namespace, scratch: Path) -> float:
    """Print the comparison, and give stock's steady training rate in images/s."""
    ours, stock = ROOT / f"configs/msdnn_{name}_utkface.py", ROOT / f"benchmarks/stock_{name}.py"
    amp = ["--amp"] * torch.cuda.is_available()  # The paper's recipe, which stock has on a GPU.
    sides = {"ours": (ours, [], options.ours)} | {
        f"stock, {count} workers": (
            stock,
            amp + ["--no-persistent-workers"] * (not count),
            [f"{split}_dataloader.num_workers={count}" for split in ("train", "test")],
        )
        for count in options.workers
    }
    # Random weights cost the same as pretrained ones, and need no download.
    shared = ["model.backbone.pretrained=False", "train_cfg.max_epochs=1", "param_scheduler=None"]
    shared += [f"train_dataloader.dataset.indices={steps * BATCH}"]
    shared += [f"log_processor.window_size={steps - WARM_UP_STEPS}"]
    tested = options.test_steps_per_train_step * steps * BATCH
    shared += [f"test_dataloader.dataset.indices={tested}"]
    log, best = scratch / "log", {}
    measure("-m", "msdnn_mm", "prepare", ours, log=log)
    for turn in range(options.turns):
        for index, (side, (config, flags, own)) in enumerate(sides.items()):
            work = scratch / f"{name}-{turn}-{index}"
            settings = ["--work-dir", work, "--cfg-options", *shared, *own]
            train = measure(
                ROOT / "tools/train.py", config, "--no-validate", *flags, *settings, log=log
            )
            steady = BATCH / last_logged(work, "time")
            test = measure(ROOT / "tools/test.py", config, work / "epoch_1.pth", *settings, log=log)
            per_batch = float(re.findall(r"age/mae.* time: ([\d.]+)", log.read_text())[-1])
            test_batch = load_config(str(config), []).test_dataloader.batch_size
            rates = [
                steady,
                steps * BATCH / train.seconds,
                test_batch / per_batch,
                tested / test.seconds,
            ]
            print(
                f"  {name}, {side}: {[round(r, 1) for r in rates]}, peak {train.gigabytes:.2f} GB",
                flush=True,
            )
            best[side == "ours"] = list(map(max, rates, best.get(side == "ours", rates)))
    titles = (
        "train, steady",
        f"train, whole process of {steps} steps",
        "test, loop",
        f"test, whole process of {tested} images",
    )
    for title, fast, slow in zip(titles, best[True], best[False], strict=True):
        print(f"{name}, {title}: {fast:.1f} against {slow:.1f} images/s, {fast / slow:.2f}x")
    return best[False][0]


def compare_time_to_accuracy(goal: float, stock_rate: float, scratch: Path) -> None:
    """The fast recipe from an empty cache until it validates at ``goal``, against five epochs."""
    config = load_config("msdnn_fast_utkface", [])
    stop = {"type": "EarlyStoppingHook", "monitor": "age/mae", "rule": "less", "patience": 99}
    config.default_hooks.stop = stop | {"stopping_threshold": goal}
    config.work_dir = str(scratch / "fast")
    config.dump(scratch / "fast.py")
    log, cache = scratch / "log", scratch / "cache"
    ours = measure(ROOT / "tools/train.py", scratch / "fast.py", log=log, MSDNN_CACHE=cache).seconds
    stock = 5 * len(RunData.of_config(config).plan.parts["train"][0].records) / stock_rate
    print(
        f"validation MAE {last_logged(scratch / 'fast', 'age/mae'):.2f} (goal {goal}) in "
        f"{ours:.0f} s; five epochs at stock's rate: {stock:.0f} s, {stock / ours:.1f}x"
    )


def compare_input_paths() -> None:
    """The host's work for each image when the device augments, on one core."""
    from mmengine.runner import Runner

    torch.set_num_threads(1)
    loaders = []
    for path in ("configs/msdnn_mobilenetv3_utkface.py", "benchmarks/stock_mobilenetv3.py"):
        config = load_config(str(ROOT / path), ["train_dataloader.num_workers=0"])
        loader = spelled_out(config.train_dataloader, config.get("data", {}))
        settings = {**loader, "collate_fn": {"type": "default_collate"}}
        loaders.append(Runner.build_dataloader(settings, 0))
    # The second pass draws the same images, which are then sure to be in the page cache.
    for name in ("first pass", "second pass"):
        rates = []
        for loader, batches in zip(loaders, (400, 40), strict=True):
            start = time.process_time()
            count = sum(BATCH for _ in islice(loader, batches))
            rates.append(count / (time.process_time() - start))
        print(
            f"input path, {name}: {rates[0]:.0f} against {rates[1]:.0f} images/s a core, "
            f"{rates[0] / rates[1]:.1f}x"
        )


def main() -> None:
    scale = 10 if torch.cuda.is_available() else 1
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="*", default=["mobilenetv3", "effnet"])
    parser.add_argument("--steps", type=int, help="of training in each process")
    parser.add_argument("--test-steps-per-train-step", type=int, default=2)
    parser.add_argument("--turns", type=int, default=1, help="each side's best turn counts")
    parser.add_argument("--workers", nargs="+", type=int, default=[0, 2] if scale == 1 else [8, 16])
    parser.add_argument(
        "--ours", nargs="+", default=[], help="such as compile_mode=reduce-overhead"
    )
    parser.add_argument(
        "--goal",
        type=float,
        metavar="MAE",
        help="the validation MAE of the paper's MobileNetV3 after 5 epochs, for the fast recipe "
        "to be timed to",
    )
    options = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.models:
            steps = options.steps or {"mobilenetv3": 24, "effnet": 7}[name] * scale
            stock_rate = compare_model(name, steps, options, Path(scratch))
            if options.goal and name == "mobilenetv3":
                compare_time_to_accuracy(options.goal, stock_rate, Path(scratch))
    compare_input_paths()


if __name__ == "__main__":
    main()
