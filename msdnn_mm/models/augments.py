"""Augmentations of a whole batch on its device, each image with its own random values.

Each takes and gives floats from 0 to 1 of shape (N, 3, H, W), in RGB, and never waits for a GPU.
"""

import math

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional


def _uniform(images: Tensor, low: float, high: float) -> Tensor:
    return images.new_empty(len(images), 1, 1, 1).uniform_(low, high)


def _chance(images: Tensor, prob: float) -> Tensor:
    return _uniform(images, 0, 1) < prob


def _grey(images: Tensor) -> Tensor:
    red, green, blue = images.split(1, dim=1)
    return (red * 0.299).add_(green, alpha=0.587).add_(blue, alpha=0.114)


@MODELS.register_module()
class BatchColorJitter(nn.Module):
    """Like ``ColorJitter``: each factor is drawn from 1 ± its value; the order is random."""

    def __init__(self, brightness: float = 0, contrast: float = 0, saturation: float = 0) -> None:
        super().__init__()
        self.strengths = (brightness, contrast, saturation)

    def forward(self, images: Tensor) -> Tensor:
        factors = torch.cat([_uniform(images, max(0, 1 - s), 1 + s) for s in self.strengths], dim=1)
        order = torch.rand_like(factors).argsort(dim=1)
        # All three blend the image with something: black, its mean grey, or its grey copy.
        for kind in order.split(1, dim=1):
            factor, grey = factors.gather(1, kind), _grey(images)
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
        return images.lerp(_grey(images), _chance(images, self.prob).float())


@MODELS.register_module()
class BatchFlip(nn.Module):
    """Mirrors an image left to right with probability ``prob``."""

    def __init__(self, prob: float = 0.5) -> None:
        super().__init__()
        self.prob = prob

    def forward(self, images: Tensor) -> Tensor:
        return images.lerp(images.flip(3), _chance(images, self.prob).float())


@MODELS.register_module()
class BatchAffine(nn.Module):
    """Loosens the alignment.

    Args:
        degrees: The largest turn.
        scale: The largest change of size, as a share.
        shift: The largest shift, as a share of the side.
    """

    def __init__(self, degrees: float = 0, scale: float = 0, shift: float = 0) -> None:
        super().__init__()
        self.radians, self.scale, self.shift = math.radians(degrees), scale, shift

    def forward(self, images: Tensor) -> Tensor:
        angle = _uniform(images, -self.radians, self.radians)
        zoom = _uniform(images, 1 - self.scale, 1 + self.scale)
        right, down = (_uniform(images, -2 * self.shift, 2 * self.shift) for _ in range(2))
        cos, sin = zoom * angle.cos(), zoom * angle.sin()
        x, y = (
            (torch.arange(side, device=images.device) * 2 + 1) / side - 1
            for side in (images.shape[3], images.shape[2])
        )
        y = y[:, None]
        grid = torch.stack([cos * x + (right - sin * y), sin * x + (down + cos * y)], dim=-1)
        # Bilinear sampling would soften the fine lines that tell age, in training only.
        warped = functional.grid_sample(
            images, grid[:, 0], "bicubic", "border", align_corners=False
        )
        return warped.clamp_(0, 1)


@MODELS.register_module()
class BatchDegrade(nn.Module):
    """Makes square images look like poor photos.

    Args:
        prob: The chance that an image is degraded, by blur or by low resolution equally often.
        blur: The largest deviation of the Gaussian, as a share of the side.
        lowest: The lowest resolution, as a share of the side.
    """

    def __init__(self, prob: float = 0.2, blur: float = 0.016, lowest: float = 0.2) -> None:
        super().__init__()
        self.prob, self.blur, self.lowest = prob, blur, lowest

    def forward(self, images: Tensor) -> Tensor:
        if not images.is_cpu:  # A GPU degrades them all sooner than it says which were chosen.
            return torch.where(_chance(images, self.prob), self._degrade(images), images)
        chosen = (torch.rand(len(images)) < self.prob).nonzero()[:, 0]
        return images.index_copy(0, chosen, self._degrade(images[chosen]))

    def _degrade(self, images: Tensor) -> Tensor:
        # Both are linear along each axis, so one matrix for each image does either.
        side = images.shape[-1]
        centres = torch.arange(side, device=images.device) + 0.5
        sigma = _uniform(images, 0.3, max(0.3, self.blur * side))
        blur = ((-0.5 * ((centres - centres[:, None]) / sigma) ** 2).exp() - 1e-4).relu()
        ratio = _uniform(images, self.lowest, 0.7)
        weights = (1 - (centres * ratio - centres[:, None]).abs()).relu()
        down = functional.normalize(weights, p=1, dim=-1)
        matrix = torch.where(_chance(images, 0.5), blur, weights.mT @ down)
        matrix = functional.normalize(matrix, p=1, dim=-1)
        return matrix @ images @ matrix.mT
