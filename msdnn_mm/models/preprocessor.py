"""From a loader's uint8 batch to the model's input."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor
from mmengine.registry import MODELS
from torch import Tensor, nn

from msdnn_mm.models.batch import AgeBatch, crops_in
from msdnn_mm.models.cuda_graphs import Replayed

# Each RGB channel's mean, and its deviation, from 0 to 255.
Statistics = tuple[Sequence[float], Sequence[float]]
IMAGENET: Statistics = ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))


@MODELS.register_module()
class AgeDataPreprocessor(BaseDataPreprocessor):
    """Moves a batch to the device as bytes, then augments and normalises it there.

    It gives ``inputs``, (N, 3, H, W) floats, and an ``AgeBatch`` as ``data_samples``. A frozen
    backbone's saved ``features`` become the inputs as they are.

    Args:
        mean: Each RGB channel's mean, from 0 to 255. By default the backbone's, else ImageNet's.
        std: Each one's deviation, likewise.
        augments: Batch augmentations, applied in order and in training only.
        backbone_statistics: The backbone's own mean and deviation. ``AgeRegressor`` fills it in.
    """

    gain: Tensor
    offset: Tensor

    def __init__(
        self,
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        augments: Sequence[dict] = (),
        backbone_statistics: Statistics = IMAGENET,
    ) -> None:
        super().__init__()

        def buffers(defaults: Statistics) -> dict[str, Tensor]:
            centre, spread = torch.tensor([mean or defaults[0], std or defaults[1]]).float()
            gain = 1 / spread.view(3, 1, 1)
            return {"gain": gain, "offset": -centre.view(3, 1, 1) * gain}

        # They are saved with the weights, which mean nothing under any others.
        for name, values in buffers(backbone_statistics).items():
            self.register_buffer(name, values)
        self._if_not_saved = buffers(IMAGENET)
        self.augments = nn.Sequential(*(MODELS.build(augment) for augment in augments))
        # From ``CudaGraphHook``: a stand-in for :meth:`augmented`.
        self.replayed: Replayed | None = None

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        # Only CUDA copies safely without waiting: on Apple silicon a temporary can arrive corrupt.
        move: dict[str, Any] = {"device": self.device, "non_blocking": self.gain.is_cuda}
        if "features" in data:
            inputs = data["features"].to(**move).float()
        elif training:
            (inputs,) = (self.replayed or self.augmented)(crops_in(data).to(**move))
        else:
            images = crops_in(data).to(**move).permute(0, 3, 1, 2)
            inputs = self._normalised(images.float(), self.gain)
        batch = AgeBatch.of(data.get("data_samples"))
        if training and batch.ages is not None:
            batch = replace(batch, ages=batch.ages.to(**move))
        return {"inputs": inputs, "data_samples": batch}

    def augmented(self, crops: Tensor) -> tuple[Tensor]:
        """(N, H, W, 3) uint8 crops on the device, as the model trains on them."""
        with torch.autocast(crops.device.type, enabled=False):
            # Colour arithmetic vectorises best with each channel in its own plane.
            images = self.augments(crops.permute(0, 3, 1, 2).contiguous() / 255)
        return (self._normalised(images, self.gain * 255),)

    def _normalised(self, images: Tensor, gain: Tensor) -> Tensor:
        images = (images * gain).add_(self.offset)
        if torch.onnx.is_in_onnx_export():
            return images
        return images.contiguous(memory_format=torch.channels_last)

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any) -> None:
        # Weights that were saved without a normalisation had ImageNet's, or their config's.
        earlier = {prefix + name: values for name, values in self._if_not_saved.items()}
        super()._load_from_state_dict(earlier | state_dict, prefix, *args)
