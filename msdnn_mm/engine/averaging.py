"""The ``weight_averaging`` setting."""

import copy

from mmengine.config import Config

# An average over about the last eighth of the steps so far.
_HOOK = {
    "type": "mmengine.EMAHook",
    "ema_type": "MomentumAnnealingEMA",
    "interval": 4,
    "gamma": 32,
    "momentum": 1e-5,
    "update_buffers": True,
}


def with_weight_averaging(config: Config) -> Config:
    """A config whose hooks do the averaging that it asks for, unless one of its own does."""
    hooks = list(config.get("custom_hooks") or ())
    if not config.get("weight_averaging") or any("EMAHook" in str(h["type"]) for h in hooks):
        return config
    config = copy.deepcopy(config)
    config.custom_hooks = [dict(_HOOK), *hooks]
    return config
