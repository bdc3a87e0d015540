"""``msdnn export``."""

import argparse
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from msdnn_mm.locations import find_config
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.files import check_outputs, write_file
from msdnn_mm.weights.model_file import ModelFile, find_weights, is_export


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", help="a checkpoint, a work folder, shipped or large")
    parser.add_argument("out", type=Path, help="the .onnx file to write")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--int8", action="store_true", help="quantise, using the training images")
    size.add_argument("--half-weights", action="store_true", help="store weights in 16 bits")
    parser.add_argument(
        "--without-backbone", action="store_true", help="leave a frozen backbone on the hub"
    )
    parser.add_argument("--config", help="its config, if the data moved or the stock runner ran")
    parser.add_argument(
        "--custom-imports",
        nargs="+",
        default=[],
        metavar="MODULE",
        help="modules that register your own components",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the output file")


def run(options: argparse.Namespace) -> int:
    if options.int8 and options.without_backbone:
        raise InputError("--int8 changes the backbone, so it cannot go with --without-backbone.")
    source = find_weights(options.checkpoint)
    check_outputs([options.out], [source], options.overwrite)
    if not is_export(options.out):
        raise InputError(f"{options.out} must end in .onnx, which is how a model is recognised.")
    for module in ("msdnn_mm.plugin", *options.custom_imports):
        import_module(module)
    # These take seconds to import, which --help and the checks above should not wait for.
    from mmengine.config import Config

    from msdnn_mm.deploy.export import export, serialise
    from msdnn_mm.deploy.quantise import quantise, train_and_val
    from msdnn_mm.models.crops_to_ages import CropsToAges
    from msdnn_mm.weights.rebuild import load_model

    config = Config.fromfile(find_config(options.config)) if options.config else None
    model, description = load_model(ModelFile.open(source), config)
    if description.framing is None:
        raise InputError(
            f"{source} was tested through a pipeline of its own, which a file cannot carry. "
            "Train with no pipeline on the validation and test sets."
        )
    graph, difference = export(
        CropsToAges(model), description.framing.size, options.half_weights, options.without_backbone
    )
    print(f"The graph agrees with PyTorch within {difference:.5f} years.")
    if options.int8:
        graph, calibration, report = quantise(graph, *train_and_val(description, config))
        description = replace(description, calibration=calibration)
        print(report)
    write_file(options.out, serialise(graph, description))
    print(f"Wrote {options.out} ({options.out.stat().st_size / 1e6:.1f} MB).")
    return 0
