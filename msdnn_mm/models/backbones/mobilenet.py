"""The paper's MobileNetV3, which no library has weights for."""

from collections.abc import Sequence

import torch
from mmengine.model import BaseModule
from mmengine.registry import MODELS
from torch import Tensor, nn
from torchvision.models import mobilenet_v3_large

from msdnn_mm.models.backbones.timm_stages import pretrained_features
from msdnn_mm.utils.errors import InputError

_STAGE_ENDS = (1, 3, 6, 12, 15)
_SOURCE = "mobilenetv3_large_100.ra_in1k"


@MODELS.register_module()
class MobileNetV3Stages(BaseModule):
    """torchvision's MobileNetV3-Large without its last 1x1 convolution.

    Args:
        width: The width multiplier.
        pretrained: True to widen timm's ImageNet weights into it, a file of those, or False.
        out_indices: Which of the five stages to give.
    """

    def __init__(
        self,
        width: float = 1.25,
        pretrained: bool | str = True,
        out_indices: Sequence[int] = range(5),
    ) -> None:
        super().__init__()
        if pretrained and width < 1:
            raise InputError("ImageNet weights fit a width of 1 or more. Set pretrained=False.")
        self.pretrained, self.out_indices = pretrained, tuple(out_indices)
        self._taps = sorted(_STAGE_ENDS[index] for index in out_indices)
        # The weights were trained with PyTorch's batch-norm epsilon, not torchvision's 1e-3.
        network = mobilenet_v3_large(width_mult=width, norm_layer=nn.BatchNorm2d)
        self.features = network.features[: self._taps[-1] + 1]
        self.stage_channels: list[int] = [self.features[tap].out_channels for tap in self._taps]

    def init_weights(self) -> None:
        if self.pretrained:
            widen(pretrained_features(_SOURCE, self.pretrained), self.features)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        stages = []
        for index, block in enumerate(self.features):
            images = block(images)
            if index in self._taps:
                stages.append(images)
        return tuple(stages)


@torch.no_grad()
def widen(narrow: nn.Module, wide: nn.Module) -> None:
    """Copy weights so that the first channels of ``wide`` compute what ``narrow`` does.

    The new channels keep their random weights, so they can learn, but feed nothing into the old.
    """
    for old, new in zip(narrow.state_dict().values(), wide.state_dict().values(), strict=False):
        if old.ndim == 4:
            new[: len(old)] = 0
        new[tuple(slice(size) for size in old.shape)] = old
