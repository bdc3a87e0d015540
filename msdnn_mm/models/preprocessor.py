"""From a loader's uint8 batch to the model's input."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor
from mmengine.registry import MODELS
from torch import Tensor, nn


@MODELS.register_module()
class AgeDataPreprocessor(BaseDataPreprocessor):
    """Moves a batch to the device as bytes, then augments and normalises it there.

    It takes ``faces`` (N, H, W, 3) in RGB from the crop cache, or ``inputs`` (N, 3, H, W) in
    BGR from an MM pipeline.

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
        super().__init__(non_blocking=True)
        gain = 1 / torch.tensor(std, dtype=torch.float32).view(3, 1, 1)
        self.register_buffer("gain", gain, persistent=False)
        self.register_buffer("offset", -torch.tensor(mean).view(3, 1, 1) * gain, persistent=False)
        self.augments = nn.Sequential(*(MODELS.build(augment) for augment in augments))

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        if "faces" in data:
            images = self.cast_data(data["faces"]).permute(0, 3, 1, 2)
        else:
            inputs = self.cast_data(data["inputs"])
            images = (inputs if isinstance(inputs, Tensor) else torch.stack(inputs)).flip(1)
        with torch.autocast(images.device.type, enabled=False):
            if training:
                # Colour arithmetic vectorises best with each channel in its own plane.
                images, gain = self.augments(images.contiguous() / 255), self.gain * 255
            else:
                images, gain = images.float(), self.gain
            images = (images * gain).add_(self.offset)
        if not torch.onnx.is_in_onnx_export():
            images = images.contiguous(memory_format=torch.channels_last)
        samples = data.get("data_samples")
        if training and isinstance(samples, dict):
            samples = {"gt_age": self.cast_data(samples["gt_age"].float())}
        return {"inputs": images, "data_samples": samples}
