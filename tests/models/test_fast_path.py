"""The batch path must compute what MMPretrain's stock path does."""

import numpy as np
import pytest
import torch
from mmpretrain.registry import MODELS, TRANSFORMS
from mmpretrain.structures import DataSample
from scipy.ndimage import gaussian_filter
from scipy.stats import ks_2samp
from torch import nn

from msdnn_mm.engine.configs import load_config
from msdnn_mm.models import BatchAffine, BatchDegrade
from msdnn_mm.models.cpu_kernels import fast_cpu_backward


@pytest.mark.parametrize("name", ["mobilenetv3", "effnet"])
def test_one_step_has_the_stock_loss_and_gradients(root, name):
    torch.manual_seed(0)
    stock_config = load_config(str(root / f"benchmarks/stock_{name}.py"), [])
    stock = MODELS.build(stock_config.model | {"data_preprocessor": stock_config.data_preprocessor})
    options = ["model.data_preprocessor.augments=[]"]
    ours = MODELS.build(load_config(f"msdnn_{name}_utkface", options).model)
    ours.load_state_dict(stock.state_dict())
    faces, ages = torch.randint(256, (8, 64, 64, 3), dtype=torch.uint8), 80 * torch.rand(8)
    samples = [DataSample(gt_age=age) for age in ages.tolist()]
    batches = (
        {"inputs": faces.permute(0, 3, 1, 2).flip(1).contiguous(), "data_samples": samples},
        {"faces": faces, "data_samples": {"gt_age": ages}},
    )
    losses, gradients = [], []
    for model, batch in zip((stock, ours), batches, strict=True):
        losses.append(model(**model.data_preprocessor(batch, True), mode="loss")["loss"])
        gradients.append(
            torch.cat(
                [g.flatten() for g in torch.autograd.grad(losses[-1], list(model.parameters()))]
            )
        )
    torch.testing.assert_close(*losses, rtol=1e-5, atol=0)
    # Rounding flips a few ReLUs, which a deep untrained network magnifies.
    assert torch.dist(*gradients) / gradients[0].norm() < 0.02


@pytest.mark.parametrize("size", [1, 3, 5, 7])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("shape", [(2, 2), (7, 8), (12, 9)])
def test_depthwise_gradients_are_pytorchs(size, stride, shape):
    torch.manual_seed(0)
    conv, inputs = nn.Conv2d(6, 6, size, stride, size // 2, groups=6), torch.randn(3, 6, *shape)
    leaves = [inputs.requires_grad_(), *conv.parameters()]
    expected = torch.autograd.grad(conv(inputs).sin().sum(), leaves)
    for bf16, tolerance in ((False, 1e-5), (True, 0.03)):
        with fast_cpu_backward(), torch.autocast("cpu", torch.bfloat16, bf16):
            outputs = conv(inputs)
        assert "Depthwise" in outputs.grad_fn.name()
        for actual, wanted in zip(
            torch.autograd.grad(outputs.float().sin().sum(), leaves), expected, strict=True
        ):
            assert torch.dist(actual, wanted) < tolerance * wanted.norm()


def test_batch_augments_have_the_distribution_of_the_per_image_ones(root, hopper):
    np.random.seed(0)
    torch.manual_seed(0)
    face = np.array(hopper.crop((100, 100, 400, 400)).resize((24, 24)))
    steps = [
        TRANSFORMS.build(s)
        for s in load_config(str(root / "benchmarks/stock_mobilenetv3.py"), []).augment
    ]
    stock = []
    for _ in range(1500):
        result = {"img": face[..., ::-1].copy()}
        for step in steps:
            result = step(result)
        stock.append(result["img"][..., ::-1].astype(float))
    preprocessor = MODELS.build(
        load_config("msdnn_mobilenetv3_utkface", []).model.data_preprocessor
    )
    images = torch.tensor(face).permute(2, 0, 1).expand(1500, -1, -1, -1) / 255
    ours = (255 * preprocessor.augments(images)).round().permute(0, 2, 3, 1).numpy()
    for statistic in (
        lambda x: x.mean((1, 2, 3)),
        lambda x: x.std((1, 2, 3)),
        lambda x: (x[..., 0] - x[..., 2]).mean((1, 2)),
        lambda x: (x[:, :, :12] - x[:, :, 12:]).mean((1, 2, 3)),
    ):
        assert ks_2samp(statistic(np.array(stock)), statistic(ours)).statistic < 0.07


def test_geometry_augments_do_only_what_they_are_asked():
    images = torch.rand(1, 3, 32, 32).expand(40, -1, -1, -1)
    for idle in (BatchAffine(), BatchDegrade(prob=0)):
        torch.testing.assert_close(idle(images), images, atol=1e-4, rtol=0)
    assert len(BatchAffine(shift=0.1)(images)[:, 0, 9, 9].unique()) > 30
    degraded = BatchDegrade(prob=1, blur=0)(images)
    blurred = torch.tensor(gaussian_filter(images[0].numpy(), (0, 0.3, 0.3)))
    is_blur = (degraded - blurred)[..., 2:-2, 2:-2].abs().amax((1, 2, 3)) < 1e-3
    assert 5 < is_blur.sum() < 35
    assert degraded[~is_blur].std() < 0.6 * images.std()
    is_changed = (BatchDegrade(prob=0.5)(images) != images).flatten(1).any(1)
    assert 5 < is_changed.sum() < 35


@pytest.mark.parametrize("channels", [2, 6])
def test_a_narrow_strided_shortcut_has_the_gradients_of_double_precision(channels):
    layer = torch.nn.Conv2d(channels, 4, 1, stride=2).to(memory_format=torch.channels_last)
    inputs = torch.randn(16, channels, 7, 8).contiguous(memory_format=torch.channels_last)
    with fast_cpu_backward():
        layer(inputs).sum().backward()
    expected = inputs.double()[..., ::2, ::2].sum(dim=(0, 2, 3)).expand(4, -1)
    assert torch.allclose(layer.weight.grad.flatten(1).double(), expected, atol=1e-3)
