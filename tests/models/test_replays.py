"""Replaying, on a CPU: a stand-in graph runs the recorded operators again on the same memory."""

import copy
import random
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest
import torch
from mmpretrain.registry import MODELS
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from msdnn_mm.engine.configs import load_config
from msdnn_mm.models import cuda_graphs
from msdnn_mm.models.cuda_graphs import Replayed


class Graph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.steps = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        if not (func.is_view or torch.Tag.inplace_view in func.tags):
            self.steps.append((func, args, kwargs or {}, result))
        return result

    def pool(self):
        return None

    @torch.no_grad()
    def replay(self):
        for func, args, kwargs, result in self.steps:
            for old, new in zip(
                tree_leaves(result), tree_leaves(func(*args, **kwargs)), strict=True
            ):
                if isinstance(old, torch.Tensor):
                    old.data.copy_(new)


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    @contextmanager
    def fork_rng(_, fork=torch.random.fork_rng):
        with fork([]):
            yield

    monkeypatch.setattr(torch.random, "fork_rng", fork_rng)
    monkeypatch.setattr(cuda_graphs, "_side_stream", nullcontext)
    for name, value in {
        "CUDAGraph": Graph,
        "graph": lambda graph, *_, **__: graph,
        "get_device_properties": lambda _: SimpleNamespace(total_memory=1),
        **dict.fromkeys(
            ("memory_allocated", "current_device", "get_sync_debug_mode", "set_sync_debug_mode"),
            lambda *_: 0,
        ),
    }.items():
        monkeypatch.setattr(torch.cuda, name, value)


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
@pytest.mark.parametrize("accumulated", [1, 3])
def test_replayed_steps_end_at_the_same_weights_and_statistics(tiny_model, accumulated):
    settings = load_config("msdnn_mobilenetv3_utkface", tiny_model).model
    plain = MODELS.build(settings | {"head": {"type": "AgeDistributionHead"}}).double()
    replayed = copy.deepcopy(plain)
    features = Replayed(replayed.extract_feat, replayed)
    for model, extract in ((plain, plain.extract_feat), (replayed, features)):
        torch.manual_seed(0)
        optimiser = torch.optim.SGD(model.parameters(), 0.01)
        for step, size in enumerate([4, 4, 4, 4, 3, 4], 1):  # One batch is of another shape.
            images, ages = torch.randn(size, 3, 32, 32).double(), 80 * torch.rand(size)
            model.head.loss(extract(images), {"gt_age": ages})["loss"].backward()
            if step % accumulated == 0:
                optimiser.step()
                optimiser.zero_grad()
    assert features.recording.backward.steps
    torch.testing.assert_close(replayed.state_dict(), plain.state_dict())


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_a_model_that_draws_on_the_host_is_not_recorded():
    model = nn.Linear(2, 1)
    replayed = Replayed(lambda values: (model(values) * random.random(),), model)
    assert len({replayed(torch.ones(1, 2))[0].item() for _ in range(3)}) == 3
    assert replayed.recording is None
