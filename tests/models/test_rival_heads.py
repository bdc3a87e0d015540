"""The rival heads: CORAL and CORN against their authors' library, the rest worked out by hand."""

import io
import math

import onnxruntime
import pytest
import torch
from coral_pytorch.dataset import corn_label_from_logits, levels_from_labelbatch, proba_to_label
from coral_pytorch.layers import CoralLayer
from coral_pytorch.losses import coral_loss, corn_loss
from mmpretrain.registry import MODELS
from torch import nn

from msdnn_mm.engine.configs import load_config

NAMES = ["Softmax", "DEX", "ORCNN", "CORAL", "CORN", "MeanVariance", "DLDLv2", "SORD"]
CLASSES = 126


def build(name, width=4):
    torch.manual_seed(0)
    return MODELS.build({"type": f"{name}Head", "in_channels": width})


def believing(chances):
    """Outputs that give some years these probabilities, and the others next to none."""
    outputs = torch.full((1, CLASSES), -60.0)
    for year, chance in chances.items():
        outputs[0, year] = math.log(chance)
    return outputs


@pytest.mark.parametrize("seed", range(3))
def test_coral_and_corn_are_coral_pytorchs(seed):
    coral, corn, layer = build("CORAL"), build("CORN"), CoralLayer(4, CLASSES)
    torch.manual_seed(seed)
    features, ages = 9 * torch.randn(16, 4), torch.randint(CLASSES, (16,))
    coral.fc.weight.data, coral.fc.bias.data = layer.coral_weights.weight, layer.coral_bias - 0.5
    outputs = coral([features])
    torch.testing.assert_close(outputs, layer(features) - 0.5)
    levels = levels_from_labelbatch(ages, CLASSES)
    torch.testing.assert_close(coral.age_loss(outputs, ages.float()), coral_loss(outputs, levels))
    assert coral.read(outputs)[0].tolist() == proba_to_label(outputs.sigmoid()).tolist()
    outputs = 5 + 2 * torch.randn(16, CLASSES - 1)
    torch.testing.assert_close(
        corn.age_loss(outputs, ages.float()), corn_loss(outputs, ages, CLASSES)
    )
    assert corn.read(outputs)[0].tolist() == corn_label_from_logits(outputs).tolist()


@pytest.mark.parametrize(
    ("name", "loss", "age"),
    [
        # The mean is 0.75 * 20 + 0.25 * 40 = 25, and the variance 0.75 * 25 + 0.25 * 225 = 75.
        ("Softmax", math.log(4), 19.5 + 0.5 / 0.75),
        ("DEX", math.log(4), 25),
        ("MeanVariance", math.log(4) + 0.2 * 15**2 / 2 + 0.05 * 75, 25),
    ],
)
def test_the_heads_with_one_hot_labels(name, loss, age):
    head, outputs = build(name), believing({20: 0.75, 40: 0.25})
    assert head.age_loss(outputs, torch.tensor([40.3 if name == "DEX" else 40])) == pytest.approx(
        loss
    )
    assert head.read(outputs)[0] == pytest.approx(age)


@pytest.mark.parametrize(
    ("name", "entropy", "penalty"),
    [
        # A Gaussian's entropy, and the even guess's mean of 62.5 against 40.
        ("DLDLv2", math.log(2 * math.sqrt(2 * math.pi * math.e)), 22.5),
        # The weights exp(-|k|) sum to coth(1/2), and their mean |k| is 1 / sinh(1).
        ("SORD", math.log(1 / math.tanh(0.5)) + 1 / math.sinh(1), 0),
    ],
)
def test_the_heads_with_soft_labels(name, entropy, penalty):
    loss = build(name).age_loss(torch.zeros(2, CLASSES), torch.tensor([40.0, 40.0]))
    assert loss == pytest.approx(math.log(CLASSES) - entropy + penalty, abs=1e-4)


def test_or_cnn_counts_its_answers_even_where_they_disagree():
    outputs = torch.full((1, CLASSES - 1), -40.0)
    outputs[0, :4] = torch.tensor([0.9, 0.8, 0.4, 0.7]).logit()
    head = build("ORCNN")
    assert head.age_loss(outputs, torch.tensor([2.0])) == pytest.approx(
        -math.log(0.9 * 0.8 * 0.6 * 0.3)
    )
    assert [value.item() for value in head.read(outputs)] == pytest.approx([3, 1])


class Reading(nn.Module):
    def __init__(self, head):
        super().__init__()
        self.head = head

    def forward(self, features):
        return self.head.read(self.head([features]))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("name", NAMES)
def test_each_starts_at_the_training_ages_then_learns_and_exports(name):
    config = load_config("msdnn_mobilenetv3_utkface", [f"model.head.type={name}Head"])
    head, ages = MODELS.build(config.model.head | {"in_channels": 2}), torch.linspace(20, 60, 41)
    head.start_from(ages)
    reading, features = Reading(head), torch.stack([(ages - 40) / 4, torch.ones(41)], dim=1)
    assert reading(torch.zeros(1, 2))[0].item() == pytest.approx(40, abs=1.1)
    optimiser = torch.optim.Adam(head.parameters(), 0.1)
    for _ in range(150):
        optimiser.zero_grad()
        head.age_loss(head([features]), ages).backward()
        optimiser.step()
    estimates, spreads = (values.detach() for values in reading(features))
    assert (estimates - ages).abs().mean() < 4  # The constant guess scores 10.
    assert (spreads > 0).all()
    torch.onnx.export(reading, (features,), stream := io.BytesIO(), input_names=["x"], dynamo=False)
    exported = onnxruntime.InferenceSession(stream.getvalue()).run(None, {"x": features.numpy()})
    assert exported[0] == pytest.approx(estimates.numpy(), abs=0.01)
