"""What hides part of a face. Places run from -1 to 1 across a tight crop, whatever the framing."""

import math

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from msdnn_mm.faces.filling import FADE, SHADE
from msdnn_mm.faces.framing import Template
from msdnn_mm.models.augments.base import Occasional, centres, uniform

# Edges fade over about a fiftieth of the side.
_SHARPNESS = 25
# The eyes lie at this height, and this share of the side apart.
_EYE_LEVEL, _EYES_APART = -0.4, 0.4


def _inside(depth: Tensor) -> Tensor:
    """From how far each pixel is inside a shape, how much of the pixel it covers."""
    return (0.5 + _SHARPNESS * depth).clamp(0, 1)


def _any_colour(images: Tensor, darkest: float, lightest: float) -> Tensor:
    return (uniform(images, darkest, lightest) + uniform(images, -0.15, 0.15, 3)).clamp(0, 1)


class _OnTheFace(Occasional):
    """Knows where a tight crop lies in the images: its middle, and its share of their side."""

    middle, extent = (0.0, 0.0), 1.0

    def places(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Each pixel's x as (W,) and y as (H, 1), in that tight crop."""
        x, y = centres(images)
        return (x - self.middle[0]) / self.extent, (y - self.middle[1]) / self.extent


def place_on_the_face(holder: nn.Module, template: Template) -> None:
    """Tell the augmentations within a module how the crops are framed."""
    (left_x, left_y), (right_x, right_y) = template[:2]
    extent = math.dist(*template[:2]) / _EYES_APART
    middle = (left_x + right_x - 1, left_y + right_y - 1 - extent * _EYE_LEVEL)
    for augment in holder.modules():
        if isinstance(augment, _OnTheFace):
            augment.middle, augment.extent = middle, extent


@MODELS.register_module()
class BatchCloseUp(_OnTheFace):
    """Cuts a crop off near the face, and fills it as alignment fills what a close-up lacks.

    Args:
        prob: The chance of that.
        most: The largest share of a tight crop's side that is lost at one edge.
    """

    def __init__(self, prob: float = 0.2, most: float = 0.2) -> None:
        super().__init__(prob)
        self.most = most

    def change(self, images: Tensor) -> Tensor:
        # Each edge is left whole a third of the time.
        lost = uniform(images, -self.most / 2, self.most, 4)
        left, right, top, bottom = torch.where(lost > 0, 1 - 2 * lost, math.inf).split(1, dim=1)
        x, y = self.places(images)
        inner_x, inner_y = x.clamp(-left, right), y.clamp(-top, bottom)
        columns, rows = (
            self.middle[0] + self.extent * inner_x,
            self.middle[1] + self.extent * inner_y,
        )
        grid = torch.stack(torch.broadcast_tensors(columns, rows), dim=-1)[:, 0]
        repeated = functional.grid_sample(images, grid, "nearest", align_corners=False)
        middle = slice(images.shape[2] // 4, -images.shape[2] // 4)
        skin = images[..., middle, middle].mean(dim=(2, 3), keepdim=True)
        missing = torch.hypot(x - inner_x, y - inner_y) / (FADE * 2 * _EYES_APART)
        return repeated.lerp(SHADE * skin, missing.clamp(max=1))


@MODELS.register_module()
class BatchMask(_OnTheFace):
    """Draws a pleated mask of any colour over the nose and mouth, with probability ``prob``."""

    def change(self, images: Tensor) -> Tensor:
        x, y = self.places(images)
        x = x - uniform(images, -0.1, 0.1)
        below_top = y - uniform(images, -0.2, 0.15) - uniform(images, 0, 0.3) * x**2
        width = uniform(images, 0.7, 1.05) - uniform(images, 0, 0.45) * y.relu() ** 2
        cover = (
            _inside(below_top) * _inside(width - x.abs()) * _inside(uniform(images, 0.8, 1.3) - y)
        )
        pleats = 1 + uniform(images, 0, 0.08) * (below_top * uniform(images, 10, 30)).sin()
        return images.lerp((_any_colour(images, 0, 1.1) * pleats).clamp(0, 1), cover)


@MODELS.register_module()
class BatchGlasses(_OnTheFace):
    """Draws glasses, from clear to black, with probability ``prob``."""

    def change(self, images: Tensor) -> Tensor:
        x, y = self.places(images)
        y = y - _EYE_LEVEL - uniform(images, -0.03, 0.07)
        across = (x.abs() - _EYES_APART) / uniform(images, 0.26, 0.35)
        roundness, height = uniform(images, 2, 4), uniform(images, 0.15, 0.28)
        radius = (across.abs() ** roundness + (y / height).abs() ** roundness) ** (1 / roundness)
        depth, thickness = (1 - radius) * height, uniform(images, 0.005, 0.03)
        lens = _inside(depth)
        frame = _inside(thickness - depth.abs()).maximum(_inside(thickness - y.abs()) * (1 - lens))
        tinted = images * (1 - lens * uniform(images, -1, 1.1).clamp(0, 0.95))
        return tinted.lerp(_any_colour(images, 0, 0.4), frame)
