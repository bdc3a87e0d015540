import json
from unittest.mock import patch

import pytest
import torch
from mmengine.optim import build_optim_wrapper
from mmpretrain.registry import MODELS
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from msdnn_mm.engine.configs import load_config
from msdnn_mm.engine.grid_file import read_grid
from msdnn_mm.engine.sources import dataset_slots, spelled_out
from msdnn_mm.locations import CONFIGS
from msdnn_mm.models.backbones.foundations import Foundation
from msdnn_mm.models.heads.prior import AgePriorHead, SourceAges
from msdnn_mm.weights.rebuild import as_plain_data, only_known_layers

SHIPPED = sorted(path.stem for path in CONFIGS.rglob("*.py") if "_base_" not in path.parts)
STEPPED = set()


def untrained_foundation(foundation, size):
    network = foundation.outline(size).to_empty(device="cpu").requires_grad_(False)
    for weight in network.parameters():
        weight.uniform_(-0.02, 0.02)
    return network


@pytest.mark.parametrize("name", SHIPPED)
def test_every_config_builds_and_each_distinct_model_takes_a_step(name, monkeypatch):
    monkeypatch.setattr(Foundation, "load", untrained_foundation)
    config = load_config(name, [])
    for split in ("train", "val", "test"):
        loader = spelled_out(config[f"{split}_dataloader"], config.data)
        assert len(list(dataset_slots(loader))) == len(config.data.get("sources", [name]))
    description = json.dumps(as_plain_data(config.model))
    if description in STEPPED:
        return
    STEPPED.add(description)
    model = MODELS.build(config.model)
    assert only_known_layers(json.loads(description), name) == json.loads(description)
    assert (len(model.neck.in_channels) == 1) == name.startswith("last_")
    side, before = config.data.get("size", 96), model.head.fc.weight.clone()
    faces = torch.randint(256, (2, side, side, 3), dtype=torch.uint8)
    ages = torch.tensor([3.5, 60.0])
    batch = {"faces": faces, "data_samples": {"gt_age": ages, "source": ["utkface"] * 2}}
    if isinstance(model.head, AgePriorHead):
        model.head.train_on({"utkface": SourceAges(ages, torch.ones(2))})
    assert model.train_step(batch, build_optim_wrapper(model, config.optim_wrapper))[
        "loss"
    ].isfinite()
    assert not model.head.fc.weight.equal(before)
    step_off_the_host(model, batch)


class OneDevice(TorchDispatchMode):
    """Refuses what a GPU would refuse, and what a replayed graph would silently get wrong."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        tensors = [t for t in tree_leaves((args, kwargs, result)) if isinstance(t, torch.Tensor)]
        is_draw = torch.Tag.nondeterministic_seeded in func.tags
        on_host = [t for t in tensors if t.is_cpu and (t.ndim or is_draw)]
        is_mixed = any(t.is_meta for t in tensors) and func is not torch.ops.aten._to_copy.default
        if on_host and (is_draw or is_mixed):
            raise RuntimeError(f"{func} uses the host")
        return result


def step_off_the_host(model, batch):
    """The meta device has no values, so it also fails whatever would wait for a GPU's."""
    model.to("meta").zero_grad()
    if isinstance(model.head, AgePriorHead):
        model.head.train_on({"utkface": SourceAges(torch.ones(2), torch.ones(2))})
    with OneDevice(), patch("torch.autocast"):  # Autocast does not know this device.
        losses = model(**model.data_preprocessor(batch, True), mode="loss")
        model.parse_losses(losses)[0].backward()
    assert model.head.fc.weight.grad.is_meta


@pytest.mark.parametrize(
    "fault",
    [
        lambda images: images * torch.rand(len(images), 1, 1, 1),
        lambda images: images * torch.rand(()),
        lambda images: images / images.max().item(),
        lambda images: images[images.mean((1, 2, 3)) > -9],
    ],
)
def test_a_step_that_needs_the_host_is_caught(tiny_model, fault):
    model = MODELS.build(load_config("msdnn_fast_csv", tiny_model).model)
    batch = {"faces": torch.zeros(2, 32, 32, 3).byte(), "data_samples": {"gt_age": [3, 60]}}
    step_off_the_host(model, batch)
    model.backbone.register_forward_pre_hook(lambda _, inputs: fault(*inputs))
    with pytest.raises((RuntimeError, NotImplementedError), match=r"host|meta|data-independent"):
        step_off_the_host(model, batch)


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("msdnn_effnet_morph2", 8_693_825),
        ("last_effnet_morph2", 8_693_521),
        ("msdnn_mobilenetv3_morph2", 4_400_193),
        ("last_mobilenetv3_morph2", 4_399_945),
    ],
)
def test_parameter_counts_are_the_papers(name, published):
    assert (
        sum(p.numel() for p in MODELS.build(load_config(name, []).model).parameters()) == published
    )


@pytest.mark.parametrize("grid", sorted(CONFIGS.rglob("*.yaml")), ids=lambda path: path.stem)
def test_every_grid_names_configs_that_take_its_options(grid):
    jobs = [job for job in read_grid(grid) if job.seed == 0]
    assert jobs
    for job in jobs:
        for options in job.tests.values():
            assert list(
                dataset_slots(load_config(str(job.config), job.options + options).test_dataloader)
            )
