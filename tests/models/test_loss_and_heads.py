import pytest
import torch
from mmengine.runner.checkpoint import load_state_dict
from mmpretrain.structures import DataSample
from torch.nn import functional

from msdnn_mm import InputError
from msdnn_mm.models import AdaptiveLoss, AgeDistributionHead, AgeRegressionHead

PRED, TARGET = torch.tensor([34.0, 29.0, 30.0]), torch.tensor([30.0, 30.0, 30.0])


def test_the_loss_follows_the_formula_and_mm_conventions():
    loss = AdaptiveLoss()  # 3 * 16 / 6, 3 * 1 / 3 and 0.
    assert loss(PRED, TARGET, reduction_override="none").tolist() == pytest.approx([8, 1, 0])
    assert loss(PRED, TARGET) == pytest.approx(3)
    assert loss(PRED, TARGET, torch.tensor([0.5, 2, 1]), avg_factor=2) == pytest.approx(3)
    assert AdaptiveLoss(reduction="sum", loss_weight=2)(PRED, TARGET) == pytest.approx(18)


@pytest.mark.parametrize(
    ("sigma", "reference"),
    [(0, functional.l1_loss), (1e6, functional.mse_loss), (float("inf"), functional.mse_loss)],
)
def test_its_limits_are_l1_and_l2(sigma, reference):
    assert AdaptiveLoss(sigma)(PRED, TARGET).allclose(reference(PRED, TARGET), rtol=1e-4)


@pytest.mark.parametrize("sigma", [0, 2])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_it_is_finite_in_half_precision(sigma, dtype):
    pred = torch.tensor([0.0, 60000.0], dtype=dtype, requires_grad=True)
    loss = AdaptiveLoss(sigma)(pred, torch.zeros(2, dtype=dtype))
    loss.backward()
    assert loss.isfinite() and pred.grad.isfinite().all()


def test_shapes_never_broadcast():
    assert AdaptiveLoss()(PRED[:, None], TARGET, weight=torch.ones(3)) == pytest.approx(3)
    assert AdaptiveLoss()(PRED, TARGET[:, None]) == pytest.approx(3)
    with pytest.raises(ValueError, match="shape"):
        AdaptiveLoss()(PRED, TARGET[:1])


def test_the_regression_head_keeps_fractions_under_autocast():
    head, feats = AgeRegressionHead(2, {"type": "AdaptiveLoss", "sigma": 0}), (torch.zeros(1, 2),)
    head.start_from(torch.tensor([64.1]))
    with torch.autocast("cpu", torch.bfloat16):
        assert head.predict(feats)[0].pred_age == pytest.approx(64.1)
        assert head.loss(feats, [DataSample(gt_age=64.35)])["loss"].item() == pytest.approx(0.25)
    with pytest.raises(InputError, match="gt_age"):
        head.loss(feats, [DataSample().set_gt_label(3)])


def test_the_distribution_head_reads_the_median():
    chances = torch.full((2, 126), 1e-12)
    chances[0, [20, 21, 90]] = torch.tensor([0.4, 0.4, 0.2])
    chances[1, 7] = 1
    ages, spreads = AgeDistributionHead(1).read(chances.log())
    assert ages.tolist() == pytest.approx([20.75, 7], abs=1e-4)
    assert spreads.tolist() == pytest.approx([0.3 + 0.1 + 0.2 * 69.25, 0], abs=1e-3)


@pytest.mark.parametrize("age", [0.0, 0.5, 1.0, 2.0, 33.3, 100.0])
def test_a_perfectly_fitted_distribution_reads_back_its_label(age):
    head = AgeDistributionHead(1)
    outputs = torch.zeros(1, 126, requires_grad=True)
    head.age_loss(outputs, torch.tensor([age])).backward()
    label = (1 / 126 - outputs.grad).clamp(min=1e-12)  # The gradient is softmax less label.
    assert head.read(label.log())[0].item() == pytest.approx(age, abs=0.1)


def test_a_mismatched_head_does_not_load():
    with pytest.raises(InputError, match="does not fit"):
        load_state_dict(AgeRegressionHead(8), AgeRegressionHead(4).state_dict())
