"""What a poor camera or a small file does to a photo."""

import io

import torch
from mmengine.registry import MODELS
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from torch import Tensor
from torch.nn import functional

from msdnn_mm.models.augments.base import Occasional, chance, uniform

_BLOCK = 8
_TO_YCBCR = ((0.299, 0.587, 0.114), (-0.168736, -0.331264, 0.5), (0.5, -0.418688, -0.081312))


@MODELS.register_module()
class BatchDegrade(Occasional):
    """Makes square images look like poor photos.

    Args:
        prob: The chance that an image is degraded, by blur or by low resolution equally often.
        blur: The largest deviation of the Gaussian, as a share of the side.
        lowest: The lowest resolution, as a share of the side.
    """

    def __init__(self, prob: float = 0.2, blur: float = 0.016, lowest: float = 0.2) -> None:
        super().__init__(prob)
        self.blur, self.lowest = blur, lowest

    def change(self, images: Tensor) -> Tensor:
        # Both are linear along each axis, so one matrix for each image does either.
        side = images.shape[-1]
        middles = torch.arange(side, device=images.device) + 0.5
        sigma = uniform(images, 0.3, max(0.3, self.blur * side))
        blur = ((-0.5 * ((middles - middles[:, None]) / sigma) ** 2).exp() - 1e-4).relu()
        ratio = uniform(images, self.lowest, 0.7)
        weights = (1 - (middles * ratio - middles[:, None]).abs()).relu()
        down = functional.normalize(weights, p=1, dim=-1)
        matrix = torch.where(chance(images, 0.5), blur, weights.mT @ down)
        matrix = functional.normalize(matrix, p=1, dim=-1)
        return matrix @ images @ matrix.mT


@MODELS.register_module()
class BatchGrain(Occasional):
    """Adds a sensor's noise, as in a dark photo that has been brightened.

    Args:
        prob: The chance of that.
        strongest: The largest deviation, in grey levels.
    """

    def __init__(self, prob: float = 0.2, strongest: float = 16) -> None:
        super().__init__(prob)
        self.strongest = strongest

    def change(self, images: Tensor) -> Tensor:
        noise = torch.randn_like(images[:, :1]).lerp(
            torch.randn_like(images), uniform(images, 0, 1)
        )
        # Enlarging a small face, or denoising it, leaves blotches rather than specks.
        blotches = 3 * functional.avg_pool2d(noise, 3, 1, 1)
        noise = torch.where(chance(images, 0.5), noise, blotches / 2)
        return (images + noise * uniform(images, 0, self.strongest / 255)).clamp_(0, 1)


@MODELS.register_module()
class BatchJPEG(Occasional):
    """Loses what saving as JPEG loses. Put it before ``BatchAffine``, as in a real photo.

    Args:
        prob: The chance of that.
        quality: The lowest and highest quality, from 1 to 100.
    """

    steps: Tensor
    cosines: Tensor
    to_ycbcr: Tensor
    to_rgb: Tensor

    def __init__(self, prob: float = 0.3, quality: tuple[float, float] = (20, 90)) -> None:
        super().__init__(prob)
        self.quality = quality
        # Quality 50 is the standard's own table of steps for brightness, and the one for colour.
        Image.new("RGB", (1, 1)).save(sample := io.BytesIO(), "JPEG", quality=50)
        tables = JpegImageFile(io.BytesIO(sample.getvalue())).quantization
        places = torch.arange(_BLOCK)
        cosines = torch.cos(torch.pi * places[:, None] * (places + 0.5) / _BLOCK)
        for name, values in {
            "steps": torch.tensor([tables[0], tables[1]]).view(2, _BLOCK, _BLOCK).float(),
            "cosines": functional.normalize(cosines),
            "to_ycbcr": torch.tensor(_TO_YCBCR),
            "to_rgb": torch.tensor(_TO_YCBCR).inverse(),
        }.items():
            self.register_buffer(name, values, persistent=False)

    def change(self, images: Tensor) -> Tensor:
        height, width = images.shape[2:]
        margins = (0, -width % (2 * _BLOCK), 0, -height % (2 * _BLOCK))
        centred = functional.pad(255 * images - 128, margins, "replicate")
        brightness, colour = torch.einsum("dc,nchw->ndhw", self.to_ycbcr, centred).split([1, 2], 1)
        quality = uniform(images, *self.quality)
        scale = torch.where(quality < 50, 50 / quality, 2 - quality / 50)
        steps = (self.steps * scale).round().clamp(1, 255)
        colour = self._rounded(functional.avg_pool2d(colour, 2), steps[:, 1])
        colour = functional.interpolate(colour, scale_factor=2, mode="bilinear")
        planes = torch.cat([self._rounded(brightness, steps[:, 0]), colour], dim=1)
        pixels = torch.einsum("dc,nchw->ndhw", self.to_rgb, planes)[..., :height, :width]
        return ((pixels + 128) / 255).clamp_(0, 1)

    def _rounded(self, planes: Tensor, steps: Tensor) -> Tensor:
        """Each block's frequencies, rounded to multiples of its image's (N, 8, 8) steps."""
        blocks = planes.unfold(2, _BLOCK, _BLOCK).unfold(3, _BLOCK, _BLOCK)
        steps = steps[:, None, None, None]
        spectrum = (self.cosines @ blocks @ self.cosines.T / steps).round() * steps
        return (self.cosines.T @ spectrum @ self.cosines).transpose(3, 4).reshape(planes.shape)
