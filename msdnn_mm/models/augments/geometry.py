"""Where the face lies in its crop."""

import math

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from msdnn_mm.models.augments.base import centres, chance, uniform


@MODELS.register_module()
class BatchFlip(nn.Module):
    """Mirrors an image left to right with probability ``prob``."""

    def __init__(self, prob: float = 0.5) -> None:
        super().__init__()
        self.prob = prob

    def forward(self, images: Tensor) -> Tensor:
        return images.lerp(images.flip(3), chance(images, self.prob).float())


@MODELS.register_module()
class BatchAffine(nn.Module):
    """Loosens the alignment.

    Args:
        degrees: The largest turn.
        scale: The largest change of size, as a share.
        shift: The largest shift, as a share of the side.
        stretch: The largest change of width alone, as a share.
    """

    def __init__(
        self, degrees: float = 0, scale: float = 0, shift: float = 0, stretch: float = 0
    ) -> None:
        super().__init__()
        self.radians, self.scale, self.shift = math.radians(degrees), scale, shift
        self.stretch = stretch

    def forward(self, images: Tensor) -> Tensor:
        angle = uniform(images, -self.radians, self.radians)
        zoom = uniform(images, 1 - self.scale, 1 + self.scale)
        right, down = (uniform(images, -2 * self.shift, 2 * self.shift) for _ in range(2))
        cos, sin = zoom * angle.cos(), zoom * angle.sin()
        x, y = centres(images)
        if self.stretch:
            x = x * uniform(images, 1 - self.stretch, 1 + self.stretch)
        grid = torch.stack([cos * x + (right - sin * y), sin * x + (down + cos * y)], dim=-1)
        # Bilinear sampling would soften the fine lines that tell age, in training only.
        warped = functional.grid_sample(
            images, grid[:, 0], "bicubic", "border", align_corners=False
        )
        return warped.clamp_(0, 1)
