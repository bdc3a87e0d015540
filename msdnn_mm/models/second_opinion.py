"""A trained model inside another, whose beliefs are averaged with that one's."""

from typing import Any

import torch
from mmengine.model import BaseModule
from mmengine.registry import MODELS
from mmengine.runner.checkpoint import CheckpointLoader, load_state_dict
from torch import Tensor
from torch.nn import functional

from msdnn_mm.faces.framing import Template, standard_template
from msdnn_mm.models.heads.distribution import AgeDistributionHead
from msdnn_mm.utils.errors import InputError

# Sampled this much finer and then averaged, which filters in a way that ONNX can express.
_OVERSAMPLING = 2


class SecondOpinion(BaseModule):
    """A fixed model that cuts its own crop out of its host's.

    A frozen transformer and a small trained network make different mistakes, so together they
    beat either. The host learns without it: it has seen those faces, and would be over-trusted.

    Args:
        model: Its config, with a distribution head.
        size: The side of its crops.
        init_cfg: Its trained weights, as ``dict(type="Pretrained", checkpoint=FILE)``.
    """

    own_template: Tensor
    host_template: Tensor

    def __init__(self, model: dict, size: int, init_cfg: dict | None = None) -> None:
        super().__init__(init_cfg)
        self.model, self.size = MODELS.build(model).eval().requires_grad_(False), size
        if not isinstance(self.model.head, AgeDistributionHead):
            raise InputError("A second opinion needs a distribution head.")
        for name in ("own_template", "host_template"):
            self.register_buffer(name, torch.tensor(standard_template()))

    def init_weights(self) -> None:
        if not self.init_cfg:
            raise InputError("model.second_opinion needs an init_cfg that names trained weights.")
        source = self.init_cfg["checkpoint"]
        checkpoint = CheckpointLoader.load_checkpoint(source, "cpu")
        framing = checkpoint.get("meta", {}).get("dataset_meta", {}).get("framing")
        if not framing or framing["size"] != self.size:
            raise InputError(f"{source} is not a model of ours for crops of {self.size} px.")
        load_state_dict(self.model, checkpoint["state_dict"], strict=True)
        self.own_template.copy_(torch.tensor(framing["template"]))

    def look_within(self, template: Template) -> None:
        """Take the framing of the host's crops. The runner calls this once weights are loaded."""
        self.host_template.copy_(torch.tensor(template))

    def train(self, mode: bool = True) -> Any:
        return super().train(False)

    def forward(self, crops: Tensor) -> Tensor:
        """Its (N, years) log-odds, for the host's crops as (N, 3, H, W) from 0 to 255."""
        preprocessor, head = self.model.data_preprocessor, self.model.head
        images = self._own_crops(crops) * preprocessor.gain + preprocessor.offset
        # Beside its host it costs next to nothing, so it also looks in a mirror.
        straight, mirrored = self.model(torch.cat([images, images.flip(3)])).chunk(2)
        return (straight + mirrored) / 2 + getattr(head, "log_prior", 0)

    def _own_crops(self, crops: Tensor) -> Tensor:
        own_middle, host_middle = self.own_template.mean(dim=0), self.host_template.mean(dim=0)
        own, host = self.own_template - own_middle, self.host_template - host_middle
        scale = (own * host).sum() / own.square().sum()
        side = _OVERSAMPLING * self.size
        steps = (torch.arange(side, device=crops.device)[:, None] + 0.5) / side
        x, y = (2 * (host_middle + scale * (steps - own_middle)) - 1).unbind(dim=1)
        grid = torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1)
        grids = grid.expand(crops.shape[0], -1, -1, -1)
        fine = functional.grid_sample(crops, grids, "bicubic", "border", align_corners=False)
        return functional.avg_pool2d(fine, _OVERSAMPLING)
