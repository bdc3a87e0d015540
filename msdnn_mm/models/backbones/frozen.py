"""A large pretrained backbone that does not learn, so its features can be saved."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from mmengine.model import BaseModule
from mmengine.registry import MODELS
from torch import Tensor

from msdnn_mm.compat.devices import cpu_has_bf16
from msdnn_mm.compat.packed_linear import pack_linear_layers
from msdnn_mm.models.backbones.foundations import FOUNDATIONS, Foundation
from msdnn_mm.models.backbones.taps import spread_evenly
from msdnn_mm.utils.errors import InputError


@MODELS.register_module()
class FrozenStages(BaseModule):
    """The mean token of some blocks of a frozen vision transformer, each as (N, C).

    Its weights are no part of a checkpoint. They come from the hub when an image is first seen.
    It also takes what :meth:`every_block` gave, so that ``AgeRunner`` can save that for any taps.

    Args:
        name: ``siglip_base`` or ``dinov2_small``.
        img_size: The side at which it sees a crop. Crops of another size are resized.
        out_indices: The blocks to give. By default, four evenly spaced.
    """

    identity: Tensor

    def __init__(
        self, name: str, img_size: int = 224, out_indices: Sequence[int] | None = None
    ) -> None:
        super().__init__()
        if name not in FOUNDATIONS:
            raise InputError(f"A frozen backbone is one of {', '.join(FOUNDATIONS)}, not {name!r}.")
        self.foundation, self.img_size = FOUNDATIONS[name], img_size
        outline = self.foundation.outline(img_size)
        blocks = range(len(outline.blocks))
        self.out_indices = tuple(blocks[i] for i in out_indices or spread_evenly(len(blocks)))
        self.stage_channels = [outline.embed_dim] * len(self.out_indices)
        self.saved_shape = (len(blocks), outline.embed_dim)
        self.frozen_parameters = sum(weight.numel() for weight in outline.parameters())
        expected = outline.pretrained_cfg
        self.statistics = tuple([255 * value for value in expected[key]] for key in ("mean", "std"))
        # With no weights to show it, this is how a checkpoint knows what its head was fitted to.
        marks = [int(self.foundation.file.sha256[:6], 16), img_size, *self.out_indices]
        self.register_buffer("identity", torch.tensor(marks))
        self.frozen_network: Any = None

    def take_weights(self) -> None:
        """Hold the weights as any module does, for a model that is to predict or be exported."""
        self.frozen_network = self.foundation.load(self.img_size).to(self.identity.device)

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        if inputs.ndim == 3:
            return tuple(inputs[:, index] for index in self.out_indices)
        return self._mean_tokens(inputs, self.out_indices)

    def every_block(self, images: Tensor) -> Tensor:
        """The mean token of each block, as (N, blocks, C)."""
        return torch.stack(self._mean_tokens(images, list(range(self.saved_shape[0]))), dim=1)

    def _mean_tokens(self, inputs: Tensor, indices: Sequence[int]) -> tuple[Tensor, ...]:
        if inputs.shape[-1] != self.img_size:
            inputs = torch.nn.functional.interpolate(inputs, self.img_size, mode="bicubic")
        network = self.frozen_network or _shared(
            self.foundation, self.img_size, inputs.device, inputs.dtype
        )
        blocks = network.forward_intermediates(
            inputs, indices, stop_early=True, output_fmt="NLC", intermediates_only=True
        )
        return tuple(tokens.float().mean(dim=1) for tokens in blocks)

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any) -> None:
        given = {f"{prefix}identity": self.identity} | state_dict  # An export does not keep it.
        if given[f"{prefix}identity"].tolist() != self.identity.tolist():
            raise InputError(
                "The checkpoint was trained on another frozen backbone, img_size or out_indices. "
                "Use the config that it was trained with."
            )
        super()._load_from_state_dict(given, prefix, *args)


@lru_cache(maxsize=2)
def _shared(foundation: Foundation, size: int, device: torch.device, dtype: torch.dtype) -> Any:
    """One copy for all the models of a process, such as a model and its running average."""
    if device.type == "meta":
        return foundation.outline(size)
    network = foundation.load(size).to(device, dtype)
    if device.type == "cpu" and dtype == torch.bfloat16 and cpu_has_bf16():
        pack_linear_layers(network)
    return network
