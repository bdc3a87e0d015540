"""What only a GPU can show. A replayed graph must compute what plain PyTorch does."""

import copy
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from mmengine.hooks import Hook
from torch import nn
from torch.utils.checkpoint import checkpoint

from msdnn_mm.models.cuda_graphs import Replayed
from msdnn_mm.weights.mm_loaders import load_checkpoint

pytestmark = pytest.mark.gpu
EXACT = ["randomness.deterministic=True", "env_cfg.cudnn_benchmark=False"]


@pytest.fixture(autouse=True)
def usual_kernels_afterwards():
    yield
    torch.use_deterministic_algorithms(False)
    torch.backends.cudnn.deterministic = False


@pytest.fixture
def replays(monkeypatch):
    """A list that grows whenever a graph is replayed."""
    calls, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda g: calls.append(1) or replay(g))
    return calls


def weights(folder):
    saved = load_checkpoint(max(folder.glob("epoch_*.pth")))["state_dict"]
    return torch.cat([tensor.flatten() for tensor in saved.values()])


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["precision=fp32", "optim_wrapper.clip_grad.max_norm=1"],
        ["precision=fp16"],
        ["optim_wrapper.accumulative_counts=2"],
        ["train_dataloader.batch_sampler=None", "train_dataloader.batch_size=24"],
        ["model.head.type=AgePriorHead", "model.backbone.frozen=['*.conv1.0.*']"],
    ],
    ids=str,
)
def test_graphs_change_no_weight_and_no_score(tmp_path, make_runner, replays, options):
    scores = []
    for graphs in (False, "auto"):
        assert not replays
        runner = make_runner(tmp_path / str(graphs), *EXACT, *options, cuda_graphs=graphs)
        runner.train()
        scores.append(runner.message_hub.get_info("best_score"))
    assert len(replays) >= 3 * 4  # Augmentation, forward and backward, in each full batch.
    torch.testing.assert_close(weights(tmp_path / "auto"), weights(tmp_path / "False"))
    assert scores[0] == pytest.approx(scores[1])


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, make_runner, full_disk):
    options = [*EXACT, "train_cfg.max_epochs=4", "cuda_graphs=auto"]
    make_runner(tmp_path / "whole", *options).train()
    free = full_disk(after=6)
    with pytest.raises(OSError, match="No space"):
        make_runner(tmp_path / "broken", *options).train()
    free()
    assert list((tmp_path / "broken").glob("epoch_[123].pth"))
    make_runner(tmp_path / "broken", *options, resume=True).train()
    assert weights(tmp_path / "broken").equal(weights(tmp_path / "whole"))


class Counting(nn.Module):
    calls = 0

    def forward(self, values):
        self.calls += 1
        return values * self.calls


class Applying(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, values):
        return self.function(values)


@pytest.mark.parametrize(
    "layer",
    [
        Counting(),
        Applying(lambda values: values * random.random()),
        Applying(lambda values: values * np.random.random()),
        Applying(lambda values: values * torch.rand(())),
        Applying(lambda values: values * values.sum().item()),
        Applying(lambda values: checkpoint(torch.sin, values, use_reentrant=True)),
    ],
)
def test_what_a_replay_would_skip_is_run_as_it_is(layer, replays):
    model = nn.Sequential(nn.Linear(3, 3), layer).cuda()
    replayed, totals = Replayed(lambda values: (model(values),), model), set()
    for step in range(3):
        (outputs,) = replayed(torch.full((2, 3), step + 1.0, device="cuda"))
        outputs.sum().backward()
        totals.add(outputs.sum().item())
    assert len(totals) == 3
    assert not replays


def test_a_hook_from_elsewhere_turns_graphs_off_unless_they_are_asked_for(
    tmp_path, make_runner, replays
):
    for setting in ("auto", True):
        runner = make_runner(tmp_path / str(setting), cuda_graphs=setting)
        runner.register_hook(type("Own", (Hook,), {})())
        copy.deepcopy(runner.train())  # No graph, which cannot be copied, is left on the model.
        assert bool(replays) == (setting is True)


@pytest.mark.parametrize("graphs", [False, True])
def test_a_step_does_not_wait_for_the_gpu(tmp_path, make_runner, graphs):
    runner = make_runner(tmp_path, cuda_graphs=graphs)
    step, losses = runner.model.train_step, []

    def watched_step(*arguments, **settings):
        torch.cuda.set_sync_debug_mode("error" if runner.iter else "default")
        try:
            losses.append(step(*arguments, **settings))
        finally:
            torch.cuda.set_sync_debug_mode("default")
        return losses[-1]

    runner.model.train_step = watched_step
    runner.train()
    assert len(losses) == 8
    assert losses[-1]["loss"].is_cuda


def test_a_distributed_run_replays_graphs_and_learns(tmp_path, root, tiny, monkeypatch):
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=":")
    monkeypatch.setenv("PORT", "29614")
    command = [root / "tools/dist_train.sh", "msdnn_fast_csv", "1", "--work-dir", tmp_path]
    command += [
        "--cfg-options",
        *tiny,
        "log_level=INFO",
        "cuda_graphs=auto",
        "train_cfg.max_epochs=20",
    ]
    command += ["optim_wrapper.optimizer.lr=3e-3", "model.data_preprocessor.augments=[]"]
    log = subprocess.check_output(command, text=True)
    assert "AgeRegressor replays CUDA graphs" in log
    assert "without CUDA graphs" not in log
    assert load_checkpoint(tmp_path)["message_hub"]["runtime_info"]["best_score"] < 15
