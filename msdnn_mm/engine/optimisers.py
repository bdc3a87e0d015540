"""Building the optimiser."""

from typing import Any

from mmengine.optim import DefaultOptimWrapperConstructor
from mmengine.registry import OPTIM_WRAPPER_CONSTRUCTORS
from torch import nn


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class MergedGroupsConstructor(DefaultOptimWrapperConstructor):
    """``paramwise_cfg`` makes a group of each weight; a fused optimiser wants a few large ones."""

    def add_params(
        self, params: list[dict], module: nn.Module, prefix: str = "", **kwargs: Any
    ) -> None:
        super().add_params(params, module, prefix, **kwargs)
        if prefix:
            return
        merged: dict[tuple, list[nn.Parameter]] = {}
        for group in params:
            weights = group.pop("params")
            merged.setdefault(tuple(sorted(group.items())), []).extend(weights)
        params[:] = [{"params": weights, **dict(settings)} for settings, weights in merged.items()]
