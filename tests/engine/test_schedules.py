import pytest
import torch

from msdnn_mm.engine.schedules import WarmupDecayLR


def test_the_rate_rises_then_falls_to_zero():
    optimiser = torch.optim.SGD([torch.nn.Parameter(torch.ones(1))], lr=1)
    schedule, rates = WarmupDecayLR(optimiser, warmup=0.2, by_epoch=False, end=5), []
    for _ in range(5):
        rates.append(optimiser.param_groups[0]["lr"])
        optimiser.step()
        schedule.step()
    assert rates == pytest.approx([0.5, 0.875, 0.625, 0.375, 0.125])


@pytest.mark.parametrize(("images", "epochs"), [(2500, 20), (10_000, 10), (160_000, 2)])
def test_epochs_follow_the_size_of_the_set(tmp_path, make_runner, images, epochs):
    runner = make_runner(tmp_path, "train_cfg.max_epochs=None", "train_cfg.epochs_at_10k=10")
    runner._train_dataloader = torch.utils.data.DataLoader(range(images))
    assert runner.max_epochs == epochs


def test_weights_with_equal_settings_share_one_group(tmp_path, make_runner):
    runner = make_runner(tmp_path, "optim_wrapper.optimizer.lr=1")
    groups = runner.build_optim_wrapper(runner.optim_wrapper).optimizer.param_groups
    assert len(groups) == len({(group["lr"], group["weight_decay"]) for group in groups}) == 3
    assert sum(len(group["params"]) for group in groups) == len(list(runner.model.parameters()))
