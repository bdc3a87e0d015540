"""The neck of MSDNN."""

from collections.abc import Sequence

import torch
from mmengine.model import BaseModule
from mmengine.registry import MODELS
from torch import Tensor, nn

from msdnn_mm.utils.errors import InputError


def as_tokens(stage: Tensor, channels_last: bool | None = None) -> Tensor:
    """Any stage as (N, positions, channels), without a copy."""
    if stage.ndim == 2:
        return stage[:, None]
    if stage.ndim == 3:
        return stage
    if stage.ndim != 4:
        raise InputError(f"A stage has 2, 3 or 4 dimensions, not the shape {tuple(stage.shape)}.")
    if channels_last is None:  # Face crops are square, which tells the two layouts apart.
        channels_last = bool(stage.shape[1] == stage.shape[2] != stage.shape[3])
    return (stage if channels_last else stage.permute(0, 2, 3, 1)).flatten(1, 2)


def _average(tokens: Tensor) -> Tensor:
    """Pool in the order of memory, so that the gradient has the backbone's layout.

    A gradient in the other layout sends every earlier layer down a slow path on a CPU.
    """
    return tokens.mean(dim=1) if tokens.stride(2) == 1 else tokens.transpose(1, 2).mean(dim=2)


@MODELS.register_module()
class MultiStageNeck(BaseModule):
    """Average-pools every stage and concatenates the vectors.

    A stage is a map (N, C, H, W) or (N, H, W, C), tokens (N, L, C), or a vector (N, C).

    Args:
        in_channels: Each stage's width. ``AgeRegressor`` fills it in; ``norm`` needs it.
        norm: Whether to layer-normalise each stage, so that none outweighs the others.
        single_stage: Whether one stage alone is meant. Otherwise that is an error.
        channels_last: Whether maps are (N, H, W, C). By default, told from their shape.
    """

    def __init__(
        self,
        in_channels: Sequence[int] | None = None,
        norm: bool = False,
        single_stage: bool = False,
        channels_last: bool | None = None,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if norm and not in_channels:
            raise InputError("MultiStageNeck needs in_channels, each stage's width, for its norm.")
        self.in_channels = list(in_channels or ())
        self.out_channels = sum(self.in_channels)
        self.single_stage, self.channels_last = single_stage, channels_last
        self.norms = nn.ModuleList(nn.LayerNorm(width) for width in self.in_channels if norm)

    def forward(self, stages: Sequence[Tensor] | Tensor) -> tuple[Tensor]:
        stages = [stages] if isinstance(stages, Tensor) else stages
        if len(stages) == 1 and not self.single_stage:
            raise InputError(
                "The backbone gives one stage only. List its stages in out_indices, or set "
                "single_stage=True on the neck (stages='last' on AgeRegressor) if that is meant."
            )
        tokens = [self._tokens(stage, index) for index, stage in enumerate(stages)]
        with torch.autocast(stages[0].device.type, enabled=False):
            return (self.combine(tokens),)

    def combine(self, stages: list[Tensor]) -> Tensor:
        """One single-precision vector from stages of shape (N, positions, channels)."""
        return self.join([_average(stage).float() for stage in stages])

    def join(self, vectors: list[Tensor]) -> Tensor:
        """Normalise each stage's vector, if that is asked for, and concatenate them."""
        if self.norms:
            vectors = [norm(vector) for norm, vector in zip(self.norms, vectors, strict=True)]
        return torch.cat(vectors, dim=1)

    def _tokens(self, stage: Tensor, index: int) -> Tensor:
        channels_last = self.channels_last
        if channels_last is None and stage.ndim == 4 and index < len(self.in_channels):
            channels_last = bool(stage.shape[1] != self.in_channels[index])
        return as_tokens(stage, channels_last)
