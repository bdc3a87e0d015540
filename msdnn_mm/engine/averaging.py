"""The ``weight_averaging`` setting."""

import copy

import torch
from mmengine.config import Config
from mmengine.model import MomentumAnnealingEMA
from mmengine.registry import MODELS
from torch import nn

# An average over about the last eighth of the steps so far.
_HOOK = {
    "type": "mmengine.EMAHook",
    "ema_type": "FusedAnnealingEMA",
    "interval": 4,
    "gamma": 32,
    "momentum": 1e-5,
    "update_buffers": True,
}


@MODELS.register_module()
class FusedAnnealingEMA(MomentumAnnealingEMA):
    """The same average in one kernel. MMEngine's walks the whole model at every step."""

    _pairs: tuple[list[torch.Tensor], list[torch.Tensor]] | None = None

    def update_parameters(self, model: nn.Module) -> None:
        steps = int(self.steps)
        if not (steps and self.update_buffers):
            super().update_parameters(model)
            return
        if self._pairs is None:
            source = model.state_dict()
            names = [name for name, values in source.items() if values.is_floating_point()]
            self._pairs = [self.avg_parameters[name] for name in names], [source[n] for n in names]
        if steps % self.interval == 0:
            torch._foreach_lerp_(
                *self._pairs, max(self.momentum, self.gamma / (self.gamma + steps))
            )
        self.steps += 1


def with_weight_averaging(config: Config) -> Config:
    """A config whose hooks do the averaging that it asks for, unless one of its own does."""
    hooks = list(config.get("custom_hooks") or ())
    if not config.get("weight_averaging") or any("EMAHook" in str(h["type"]) for h in hooks):
        return config
    config = copy.deepcopy(config)
    config.custom_hooks = [dict(_HOOK), *hooks]
    return config
