"""Any timm model as a multi-stage backbone."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import timm
from mmengine.model import BaseModule
from mmengine.registry import MODELS
from timm.models import group_parameters
from torch import Tensor, nn

from msdnn_mm.models.backbones.taps import spread_evenly
from msdnn_mm.utils.errors import InputError


def pretrained_features(model_name: str, source: bool | str, **kwargs: Any) -> nn.Module:
    """A timm model's stages with its public weights, or with those in the file ``source``."""
    overlay = {"file": source} if isinstance(source, str) else None
    try:
        return timm.create_model(
            model_name, True, pretrained_cfg_overlay=overlay, features_only=True, **kwargs
        )
    except Exception as error:  # The hub, the network and the file readers each have their own.
        raise InputError(
            f"The weights of {model_name} could not be loaded from "
            f"{source if overlay else 'the hub'} ({type(error).__name__}).\n"
            "To use a local file: --cfg-options model.backbone.pretrained=FILE\n"
            "To train from scratch: --cfg-options model.backbone.pretrained=False"
        ) from error


@MODELS.register_module()
class TimmStages(BaseModule):
    """The stages of a timm model, as (N, C, H, W) maps.

    Args:
        model_name: timm's name for it.
        pretrained: True for its public weights, a file of timm weights, or False. They load
            when training starts, after any parent's ``init_cfg``, so nothing overwrites them.
        out_indices: The stages to give. By default all, or four evenly spaced transformer blocks.
        frozen: Patterns for the names of parameters not to train, such as ``*blocks.0.*``.
            Freezing from the input on saves that part of the backward pass.
        **kwargs: Passed to ``timm.create_model``.
    """

    def __init__(
        self,
        model_name: str,
        pretrained: bool | str = True,
        out_indices: Sequence[int] | None = None,
        frozen: Sequence[str] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self.model_name, self.pretrained, self._arguments = model_name, pretrained, kwargs
        if out_indices is None:
            info = self._create().feature_info
            if len({stage["reduction"] for stage in info.info}) == 1:
                out_indices = spread_evenly(len(info.info))
            else:
                out_indices = range(len(info.info))
        self.out_indices = self._arguments["out_indices"] = tuple(out_indices)
        self.model = self._create()
        self.stage_channels: list[int] = self.model.feature_info.channels()
        expected = self.model.pretrained_cfg
        self.statistics = tuple([255 * value for value in expected[key]] for key in ("mean", "std"))
        self._channels_last = getattr(self.model, "output_fmt", None) == "NHWC"
        for pattern in frozen:
            matches = [p for name, p in self.named_parameters() if fnmatchcase(name, pattern)]
            if not matches:
                raise InputError(f"No parameter of {model_name} matches frozen={pattern!r}.")
            for parameter in matches:
                parameter.requires_grad_(False)

    def init_weights(self) -> None:
        if self.pretrained:
            source = pretrained_features(self.model_name, self.pretrained, **self._arguments)
            self.model.load_state_dict(source.state_dict())

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        stages = self.model(images)
        return tuple(s.permute(0, 3, 1, 2) if self._channels_last else s for s in stages)

    def get_layer_depth(self, param_name: str, prefix: str = "") -> tuple[int, int]:
        """For MMPretrain's layer-wise decay: a weight's layer, and how many there are.

        The layers are timm's own groups. Whatever follows the backbone is one more.
        """
        last = max(self._depths.values()) + 1
        is_ours = param_name.startswith(prefix)
        return self._depths.get(param_name[len(prefix) :], last) if is_ours else last, last + 1

    @cached_property
    def _depths(self) -> dict[str, int]:
        # Only the whole model knows its groups, and its names change as the stages are tapped.
        arguments = {key: value for key, value in self._arguments.items() if key != "out_indices"}
        whole: Any = timm.create_model(self.model_name, **arguments)
        groups = group_parameters(whole, whole.group_matcher(), reverse=True)
        by_name = {name.replace(".", "_"): group for name, group in groups.items()}
        names = (name for name, _ in self.named_parameters())
        found = {n: by_name[re.sub(r"^(model\.)+", "", n).replace(".", "_")] for n in names}
        used = sorted(set(found.values()))
        return {name: used.index(group) for name, group in found.items()}

    def _create(self) -> Any:
        # With "hf-hub:" or "local-dir:" in front, a name would fetch a model's settings.
        if not timm.is_model(self.model_name) or ":" in self.model_name:
            raise InputError(f"timm has no model {self.model_name!r}. See timm.list_models().")
        return timm.create_model(self.model_name, features_only=True, **self._arguments)
