"""From a loader's uint8 batch to the model's input."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor
from mmengine.registry import MODELS
from torch import Tensor, nn

from msdnn_mm.models.batch import AgeBatch, crops_in


@MODELS.register_module()
class AgeDataPreprocessor(BaseDataPreprocessor):
    """Moves a batch to the device as bytes, then augments and normalises it there.

    It gives ``inputs``, (N, 3, H, W) floats, and an ``AgeBatch`` as ``data_samples``.

    Args:
        mean: Each RGB channel's mean, from 0 to 255.
        std: Each one's deviation.
        augments: Batch augmentations, applied in order and in training only.
    """

    gain: Tensor
    offset: Tensor

    def __init__(
        self,
        mean: Sequence[float] = (123.675, 116.28, 103.53),
        std: Sequence[float] = (58.395, 57.12, 57.375),
        augments: Sequence[dict] = (),
    ) -> None:
        super().__init__()
        gain = 1 / torch.tensor(std, dtype=torch.float32).view(3, 1, 1)
        self.register_buffer("gain", gain, persistent=False)
        self.register_buffer("offset", -torch.tensor(mean).view(3, 1, 1) * gain, persistent=False)
        self.augments = nn.Sequential(*(MODELS.build(augment) for augment in augments))

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        # Only CUDA copies safely without waiting: on Apple silicon a temporary can arrive corrupt.
        images = crops_in(data).to(self.device, non_blocking=self.gain.is_cuda).permute(0, 3, 1, 2)
        with torch.autocast(images.device.type, enabled=False):
            if training:
                # Colour arithmetic vectorises best with each channel in its own plane.
                images, gain = self.augments(images.contiguous() / 255), self.gain * 255
            else:
                images, gain = images.float(), self.gain
            images = (images * gain).add_(self.offset)
        if not torch.onnx.is_in_onnx_export():
            images = images.contiguous(memory_format=torch.channels_last)
        batch = AgeBatch.of(data.get("data_samples"))
        if training and batch.ages is not None:
            batch = replace(batch, ages=batch.ages.to(images.device, non_blocking=images.is_cuda))
        return {"inputs": images, "data_samples": batch}
