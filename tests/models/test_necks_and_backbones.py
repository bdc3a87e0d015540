import json

import pytest
import timm
import torch
from mmpretrain.registry import MODELS

from msdnn_mm import InputError
from msdnn_mm.formats.description import Description
from msdnn_mm.models import (
    AgeRegressor,
    MobileNetV3Stages,
    MultiStageNeck,
    StageAttentionNeck,
    TimmStages,
)
from msdnn_mm.models.backbones.taps import freeze_unused
from msdnn_mm.weights.rebuild import model_settings


def test_the_neck_pools_every_layout():
    stage = torch.arange(24.0).view(1, 2, 12).expand(3, -1, -1)
    maps = stage[..., :9].unflatten(2, (3, 3))
    (vector,) = MultiStageNeck()([maps, maps.permute(0, 2, 3, 1), stage.mT, stage[:, :, 0]])
    assert vector.tolist() == [[4, 16, 4, 16, 5.5, 17.5, 0, 12]] * 3


def test_one_stage_is_an_explicit_choice():
    with pytest.raises(InputError, match="one stage only"):
        MultiStageNeck()((torch.ones(1, 4, 2, 2),))
    assert MultiStageNeck(single_stage=True)(torch.ones(1, 4, 2, 2))[0].shape == (1, 4)


@pytest.mark.parametrize("layout", [torch.channels_last, torch.contiguous_format])
def test_the_gradient_keeps_the_stages_layout(layout):
    stage = torch.ones(2, 8, 4, 4).contiguous(memory_format=layout).requires_grad_()
    (gradient,) = torch.autograd.grad(MultiStageNeck(single_stage=True)(stage)[0].sum(), stage)
    assert gradient.is_contiguous(memory_format=layout)


def test_attention_starts_as_the_plain_neck_and_learns():
    stages, neck = [torch.randn(2, 3, 5, 5), torch.randn(2, 6, 2, 2)], StageAttentionNeck([3, 6])
    torch.testing.assert_close(neck(stages), MultiStageNeck()(stages))
    neck(stages)[0].square().sum().backward()
    assert neck.queries[0].grad.any() and neck.excite.weight.grad.any()


def test_the_neck_and_head_work_in_the_stock_classifier():
    backbone = {"type": "ResNet", "depth": 18, "out_indices": (0, 1, 2, 3)}
    parts = {
        "neck": {"type": "MultiStageNeck"},
        "head": {"type": "AgeRegressionHead", "in_channels": 960},
    }
    model = MODELS.build({"type": "ImageClassifier", "backbone": backbone, **parts})
    assert len(model(torch.randn(2, 3, 32, 32), mode="predict")) == 2


@pytest.mark.parametrize(
    ("backbone", "widths"),
    [
        ({"type": "ResNet", "depth": 18, "out_indices": (3,)}, [64, 128, 256, 512]),
        ({"type": "ResNet", "depth": 18, "out_indices": (1, 2)}, [128, 256]),
        ({"type": "ResNet", "depth": 18, "out_indices": (1,)}, [128]),
        ({"type": "ResNet", "depth": 18, "out_indices": [3]}, [512]),
        ({"type": "TimmStages", "model_name": "resnet10t", "out_indices": (4,)}, [512]),
        ({"type": "MobileNetV3Stages", "out_indices": [1]}, [32]),
        ({"type": "MobileNetV2"}, [16, 24, 32, 96, 1280]),
        ({"type": "VisionTransformer", "arch": "deit-tiny"}, [192] * 4),
        ({"type": "TIMMBackbone", "model_name": "resnet10t"}, [64, 64, 128, 256, 512]),
        ({"type": "TimmStages", "model_name": "swin_tiny_patch4_window7_224"}, [96, 192, 384, 768]),
        ({"type": "TimmStages", "model_name": "vit_tiny_patch16_224"}, [192] * 4),
    ],
)
def test_swapping_the_backbone_is_the_only_edit(backbone, widths):
    model = AgeRegressor(backbone)
    assert model.neck.in_channels == widths
    assert model(torch.randn(1, 3, 224, 224)).shape == (1, 1)
    assert AgeRegressor(backbone, stages="last").neck.in_channels == widths[-1:]


class ThreeStages(torch.nn.Module):
    def forward(self, images):
        return images[:, :1], images[:, :2], images


@pytest.mark.parametrize(
    ("backbone", "widths"),
    [
        ({"type": "ResNet", "depth": 18, "out_indices": (3,)}, [64, 256]),
        ({"type": "MobileNetV3Stages"}, [24, 48]),
        ({"type": "TimmStages", "model_name": "resnet10t", "out_indices": (1, 2, 4)}, [64, 512]),
        ({"type": ThreeStages}, [1, 3]),
    ],
)
def test_any_list_of_stages_can_be_chosen(backbone, widths):
    model = AgeRegressor(backbone, stages=[0, 2])
    assert model.neck.in_channels == widths
    assert model(torch.randn(2, 3, 64, 64)).shape == (2, 1)
    with pytest.raises(InputError, match="a list of numbers from 0 to"):
        AgeRegressor(backbone, stages=[0, 5])


@pytest.mark.parametrize("taps", [(3,), [3], (1,), (0, 2)])
def test_a_stored_model_has_the_stages_that_it_was_trained_with(taps):
    config = {
        "type": "AgeRegressor",
        "backbone": {"type": "ResNet", "depth": 18, "out_indices": taps},
    }
    model = MODELS.build(config)
    assert MODELS.build(model_settings(config, model)).stage_widths == model.stage_widths
    stored = json.loads(Description(config, None).to_json()) | {"version": 1}
    earlier = MODELS.build(Description.from_json(json.dumps(stored), "").model)
    assert len(earlier.stage_widths) == (4 if len(taps) == 1 else 2)


def test_a_backbone_gets_its_own_normalisation_and_weights_keep_theirs():
    def white(model):
        faces = torch.full((1, 2, 2, 3), 255, dtype=torch.uint8)
        return model.data_preprocessor({"faces": faces})["inputs"][0, 0, 0, 0].item()

    backbone = {"type": "TimmStages", "model_name": "tf_efficientnet_lite0.in1k"}
    own, given = AgeRegressor(backbone), AgeRegressor(backbone, data_preprocessor={"std": [51] * 3})
    assert (white(own), white(given)) == pytest.approx((1, 2.5))
    own.load_state_dict(weights := given.state_dict())
    assert white(own) == pytest.approx(2.5)
    own.load_state_dict({k: v for k, v in weights.items() if not k.startswith("data_")})
    assert white(own) == pytest.approx((1 - 0.485) / 0.229)


def test_layers_past_the_last_tap_are_frozen():
    backbone = MODELS.build({"type": "ResNet", "depth": 18, "out_indices": (0, 2)})
    freeze_unused(backbone)
    assert {n.split(".")[0] for n, p in backbone.named_parameters() if not p.requires_grad} == {
        "layer4"
    }


def test_the_widened_mobilenet_computes_the_narrow_ones_features(tmp_path):
    torch.manual_seed(0)
    narrow, images = timm.create_model("mobilenetv3_large_100"), torch.randn(8, 3, 64, 64)
    for _ in range(30):  # Gives the batch norms real statistics.
        narrow(images)
    torch.save(narrow.state_dict(), tmp_path / "weights.pth")
    wide = MobileNetV3Stages(pretrained=str(tmp_path / "weights.pth"))
    wide.init_weights()
    expected = narrow.eval().forward_intermediates(
        images, indices=[1, 2, 3, 5, 6], intermediates_only=True, extra_blocks=True
    )
    for stage, reference in zip(wide.eval()(images), expected, strict=True):
        torch.testing.assert_close(stage[:, : reference.shape[1]], reference, atol=1e-3, rtol=1e-3)


def test_a_parents_init_cfg_does_not_overwrite_pretrained_weights(tmp_path):
    source = timm.create_model("test_resnet")
    torch.save(source.state_dict(), tmp_path / "weights.pth")
    backbone = {
        "type": "TimmStages",
        "model_name": "test_resnet",
        "pretrained": str(tmp_path / "weights.pth"),
    }
    model = AgeRegressor(backbone, init_cfg={"type": "Constant", "layer": "Conv2d", "val": 1})
    model.init_weights()
    assert model.backbone.model.layer1[0].conv1.weight.equal(source.layer1[0].conv1.weight)


def test_weights_that_cannot_be_had_name_the_options():
    with pytest.raises(InputError, match=r"(?s)pretrained=FILE.*pretrained=False"):
        TimmStages("test_resnet", pretrained="no such file.pth").init_weights()


def test_frozen_layers_get_no_gradient():
    backbone = TimmStages("resnet18", False, frozen=["model.conv1.*", "*.layer1.*"])
    sum(stage.sum() for stage in backbone(torch.rand(2, 3, 32, 32))).backward()
    idle = {name.split(".")[1] for name, p in backbone.named_parameters() if p.grad is None}
    assert idle == {"conv1", "layer1"}
    with pytest.raises(InputError, match="layer9"):
        TimmStages("resnet18", False, frozen=["*.layer9.*"])
