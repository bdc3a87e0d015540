"""The adaptive loss of MSDNN."""

import math

from mmengine.registry import MODELS
from mmpretrain.models.losses.utils import weight_reduce_loss
from torch import Tensor, nn


def adaptive_loss(pred: Tensor, target: Tensor, sigma: float = 2.0) -> Tensor:
    """``(1 + sigma) e^2 / (|e| + sigma)`` for each error ``e``, in at least single precision.

    With sigma 2, an error of 4 years costs 3 * 16 / 6 = 8. Sigma 0 is L1, and infinity is L2.
    """
    pred = pred if pred.element_size() >= 4 else pred.float()
    error = (pred - _shaped_like(pred, target, "target")).abs()
    if sigma == 0:
        return error
    if math.isinf(sigma):
        return error.square()
    return error * (error / (error + sigma)) * (1 + sigma)


def _shaped_like(pred: Tensor, other: Tensor, name: str) -> Tensor:
    """(N,) and (N, 1) are the same thing. Broadcasting them would compare every pair."""
    if pred.squeeze().shape != other.squeeze().shape:
        raise ValueError(f"pred has shape {tuple(pred.shape)}, but {name} {tuple(other.shape)}.")
    return other.reshape(pred.shape)


@MODELS.register_module()
class AdaptiveLoss(nn.Module):
    """Quadratic for errors well under ``sigma``, and linear for those well over it.

    Args:
        sigma: The error in years at which the one turns into the other.
        reduction: ``mean``, ``sum`` or ``none``.
        loss_weight: A factor on the result.
    """

    def __init__(
        self, sigma: float = 2.0, reduction: str = "mean", loss_weight: float = 1.0
    ) -> None:
        super().__init__()
        if not sigma >= 0:
            raise ValueError(f"sigma must be 0 or more, not {sigma}.")
        self.sigma, self.reduction, self.loss_weight = sigma, reduction, loss_weight

    def forward(
        self,
        pred: Tensor,
        target: Tensor,
        weight: Tensor | None = None,
        avg_factor: float | None = None,
        reduction_override: str | None = None,
    ) -> Tensor:
        losses = adaptive_loss(pred, target, self.sigma)
        if weight is not None:
            weight = _shaped_like(losses, weight, "weight")
        reduction = reduction_override or self.reduction
        return self.loss_weight * weight_reduce_loss(losses, weight, reduction, avg_factor)
