"""Contact sheets of what a config feeds its model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import default_collate
from mmengine.registry import MODELS
from mmengine.runner import set_random_seed
from PIL import Image

from msdnn_mm.engine.finetuning import training_data
from msdnn_mm.engine.loaders import build_loader
from msdnn_mm.faces.drawing import draw_label
from msdnn_mm.models.augments.hiding import place_on_the_face
from msdnn_mm.models.batch import crops_in
from msdnn_mm.utils.errors import InputError

_COLUMNS, _ROWS, _CELL, _HEADING = 12, 2, 112, 20

# A face as (H, W, 3) in RGB, and its age.
Cell = tuple[np.ndarray, float]


def contact_sheets(config: Config, seed: int) -> dict[str, Image.Image]:
    """``crops``, as cached, and ``augmented``, as trained on: each source's faces, young to old."""
    data = training_data(config)
    if not (data.plan.parts["train"] and all(part.crops for part in data.plan.all_parts())):
        raise InputError(f"{config.filename} trains on no cached crops, so there are none to show.")
    set_random_seed(seed)
    random, crops = np.random.default_rng(seed), {}
    for loader, parts in data.plan.parts.items():
        for part in parts:
            assert part.crops
            ages = [record.age for record in part.records]
            chosen = _across_ages(ages, _COLUMNS * (_ROWS if loader == "train" else 1), random)
            cells = [(part.crops.cache.read(int(part.crops.rows[i])), ages[i]) for i in chosen]
            crops[f"{part.name} {loader}: {len(ages):,} images"] = cells
    dataset = build_loader(data, "train").config["dataset"]
    settings = config.model.get("data_preprocessor") or {}
    augments = torch.nn.Sequential(*map(MODELS.build, settings.get("augments", ())))
    if template := data.plan.training_template():
        place_on_the_face(augments, template)
    return {"crops": _sheet(crops), "augmented": _sheet(_augmented(dataset, augments, random))}


def _augmented(
    dataset: Any, augments: torch.nn.Module, random: np.random.Generator
) -> dict[str, list[Cell]]:
    by_source = defaultdict(list)
    for index in range(len(dataset)):
        entry = dataset.get_data_info(index)
        by_source[entry.get("source", "another dataset")].append((index, entry["gt_age"]))
    groups = {}
    for source, entries in by_source.items():
        picks = _across_ages([age for _, age in entries], _COLUMNS * _ROWS, random)
        indices, ages = zip(*(entries[pick] for pick in picks), strict=True)
        batch = crops_in(default_collate([dataset[index] for index in indices]))
        images = augments(batch.permute(0, 3, 1, 2).contiguous() / 255)
        faces = (255 * images).round().byte().permute(0, 2, 3, 1).numpy()
        groups[source] = list(zip(faces, ages, strict=True))
    return groups


def _across_ages(ages: Sequence[float], count: int, random: np.random.Generator) -> list[int]:
    """One index from each of ``count`` equal runs of the ages in order."""
    runs = np.array_split(np.argsort(ages, kind="stable"), min(count, len(ages)))
    return [int(random.choice(run)) for run in runs]


def _sheet(groups: Mapping[str, Sequence[Cell]]) -> Image.Image:
    heights = [_HEADING + -(-len(cells) // _COLUMNS) * _CELL for cells in groups.values()]
    sheet, top = Image.new("RGB", (_COLUMNS * _CELL, sum(heights)), "white"), 0
    for (title, cells), height in zip(groups.items(), heights, strict=True):
        heading = Image.new("RGB", (sheet.width, _HEADING), "white")
        draw_label(heading, (0, _HEADING), title)
        sheet.paste(heading, (0, top))
        for place, (face, age) in enumerate(cells):
            cell = Image.fromarray(face).resize((_CELL - 2, _CELL - 2))
            draw_label(cell, (0, 0), f"{age:g}")
            row, column = divmod(place, _COLUMNS)
            sheet.paste(cell, (column * _CELL, top + _HEADING + row * _CELL))
        top += height
    return sheet
