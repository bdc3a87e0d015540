"""Colour and light."""

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn

from msdnn_mm.models.augments.base import Occasional, chance, grey_of, uniform


@MODELS.register_module()
class BatchColorJitter(nn.Module):
    """Like ``ColorJitter``: each factor is drawn from 1 ± its value; the order is random."""

    def __init__(self, brightness: float = 0, contrast: float = 0, saturation: float = 0) -> None:
        super().__init__()
        self.strengths = (brightness, contrast, saturation)

    def forward(self, images: Tensor) -> Tensor:
        factors = torch.cat([uniform(images, max(0, 1 - s), 1 + s) for s in self.strengths], dim=1)
        order = torch.rand_like(factors).argsort(dim=1)
        # All three blend the image with something: black, its mean grey, or its grey copy.
        for kind in order.split(1, dim=1):
            factor, grey = factors.gather(1, kind), grey_of(images)
            mean = grey.mean(dim=(2, 3), keepdim=True)
            other = grey.mul_((1 - factor) * (kind == 2)).add_(mean * (1 - factor) * (kind == 1))
            images = torch.addcmul(other, images, factor).clamp_(0, 1)
        return images


@MODELS.register_module()
class BatchGrey(nn.Module):
    """Turns an image grey with probability ``prob``."""

    def __init__(self, prob: float = 0.5) -> None:
        super().__init__()
        self.prob = prob

    def forward(self, images: Tensor) -> Tensor:
        return images.lerp(grey_of(images), chance(images, self.prob).float())


@MODELS.register_module()
class BatchLight(Occasional):
    """Gives an image a colour cast and another tone curve.

    Args:
        prob: The chance of that.
        cast: The largest change of one channel's gain, as a share.
        gamma: The largest exponent of the curve. The smallest is its inverse.
    """

    def __init__(self, prob: float = 0.3, cast: float = 0.15, gamma: float = 1.6) -> None:
        super().__init__(prob)
        self.cast, self.gamma = cast, gamma

    def change(self, images: Tensor) -> Tensor:
        gains = uniform(images, 1 - self.cast, 1 + self.cast, channels=3)
        return (images**self.gamma ** uniform(images, -1, 1) * gains).clamp_(0, 1)
