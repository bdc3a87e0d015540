"""What the augmentations share."""

import torch
from torch import Tensor, nn


def uniform(images: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """A random number for each image, as (N, channels, 1, 1)."""
    return images.new_empty(len(images), channels, 1, 1).uniform_(low, high)


def chance(images: Tensor, prob: float) -> Tensor:
    """For each image, True with probability ``prob``."""
    return uniform(images, 0, 1) < prob


def grey_of(images: Tensor) -> Tensor:
    """Brightness, as (N, 1, H, W)."""
    red, green, blue = images.split(1, dim=1)
    return (red * 0.299).add_(green, alpha=0.587).add_(blue, alpha=0.114)


def centres(images: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's x as (W,) and y as (H, 1), from -1 at one edge to 1 at the other."""
    x, y = (
        (torch.arange(side, device=images.device) * 2 + 1) / side - 1
        for side in (images.shape[3], images.shape[2])
    )
    return x, y[:, None]


class Occasional(nn.Module):
    """Changes an image with probability ``prob``. A subclass gives :meth:`change`."""

    def __init__(self, prob: float = 0.2) -> None:
        super().__init__()
        self.prob = prob

    def change(self, images: Tensor) -> Tensor:
        """Every one of these images, changed."""
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        if not images.is_cpu:  # A GPU changes them all sooner than it says which were chosen.
            return torch.where(chance(images, self.prob), self.change(images), images)
        chosen = (torch.rand(len(images)) < self.prob).nonzero()[:, 0]
        return images.index_copy(0, chosen, self.change(images[chosen])) if len(chosen) else images
