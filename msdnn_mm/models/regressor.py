"""The age model."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dist import is_distributed
from mmengine.registry import MODELS
from mmpretrain.models import ImageClassifier
from torch import Tensor

from msdnn_mm.models.backbones.taps import Stages, build_tapped, freeze_unused, stage_channels
from msdnn_mm.models.batch import AgeBatch, Samples
from msdnn_mm.models.cpu_kernels import fast_cpu_backward
from msdnn_mm.models.cuda_graphs import Replayed
from msdnn_mm.models.heads.base import AgeHead
from msdnn_mm.models.heads.distribution import AgeDistributionHead
from msdnn_mm.models.heads.prior import AgePriorHead
from msdnn_mm.models.inferencing import ForInferencers
from msdnn_mm.models.preprocessor import AgeDataPreprocessor
from msdnn_mm.models.second_opinion import SecondOpinion
from msdnn_mm.models.strict import StrictWeights
from msdnn_mm.utils.errors import InputError


@MODELS.register_module()
class AgeRegressor(ForInferencers, StrictWeights, ImageClassifier):
    """An ``ImageClassifier`` that taps every stage of its backbone and works out the widths.

    Args:
        backbone: Any registered backbone. A base config's ``out_indices=(last,)`` is replaced.
        neck: A neck that takes ``in_channels``. By default, ``MultiStageNeck``.
        head: An age head, without ``in_channels``. By default, ``AgeRegressionHead``.
        stages: ``all``, ``last``, or a list of positions among the backbone's stages.
        flip_average: Whether an estimate averages the face and its mirror image.
        second_opinion: The settings of a ``SecondOpinion``, which every estimate then averages in.
        data_preprocessor: By default, ``AgeDataPreprocessor``.
    """

    head: AgeHead
    extract_feat: Callable[[Tensor], tuple[Tensor, ...]]

    def __init__(
        self,
        backbone: dict,
        neck: dict | None = None,
        head: dict | None = None,
        stages: Stages = "all",
        flip_average: bool = False,
        data_preprocessor: dict | None = None,
        train_cfg: dict | None = None,
        second_opinion: dict | None = None,
        **kwargs: Any,
    ) -> None:
        if train_cfg:
            raise InputError("Mixup and CutMix do not act on ages. Set model.train_cfg=None.")
        neck = {"type": "MultiStageNeck", **(neck or {})}
        if neck["type"] == "GlobalAveragePooling":
            raise InputError("That neck keeps one stage only. Set model.neck.type=MultiStageNeck.")
        # Built first, because the runner wraps and optimises the model before any input is seen.
        tapped, taps = build_tapped(backbone, stages)
        if is_distributed():
            freeze_unused(tapped)
        widths = stage_channels(tapped)
        single = {"single_stage": True} if len(widths) == 1 else {}
        built_neck = MODELS.build(neck | single | {"in_channels": widths})
        head = {"type": "AgeRegressionHead", **(head or {}), "in_channels": built_neck.out_channels}
        settings: dict[str, Any] = {"type": "AgeDataPreprocessor", **(data_preprocessor or {})}
        is_ours = settings["type"] in ("AgeDataPreprocessor", AgeDataPreprocessor)
        if is_ours and hasattr(tapped, "statistics"):
            settings["backbone_statistics"] = tapped.statistics
        preprocessor = MODELS.build(settings)
        super().__init__(tapped, built_neck, head, data_preprocessor=preprocessor, **kwargs)
        self.backbone.to(memory_format=torch.channels_last)
        self.flip_average, self.taps, self.stage_widths = flip_average, taps, widths
        self.second_opinion = SecondOpinion(**second_opinion) if second_opinion else None
        if second_opinion and not isinstance(self.head, AgeDistributionHead):
            raise InputError("A model with a second opinion needs a distribution head.")
        # The runner sets this for the hardware. It affects the backbone, in training only.
        self.train_in_bf16 = False
        # From a distilling hook: the losses, given the inputs, the head's outputs and the batch.
        self.teacher: Callable[[Tensor, Tensor, AgeBatch], dict[str, Tensor]] | None = None
        # From ``CudaGraphHook``: stand-ins for ``extract_feat`` in training, and for ``estimate``.
        self.replayed_features: Replayed | None = None
        self.replayed_estimate: Replayed | None = None

    def forward(self, inputs: Tensor, data_samples: Samples = None, mode: str = "tensor") -> Any:
        outputs = super().forward(inputs, data_samples, mode)
        if mode != "tensor" or self.second_opinion is None:
            return outputs
        preprocessor: Any = self.data_preprocessor
        return self.with_second_opinion(outputs, (inputs - preprocessor.offset) / preprocessor.gain)

    def with_second_opinion(self, outputs: Tensor, crops: Tensor) -> Tensor:
        """The head's outputs averaged with that model's, for (N, 3, H, W) crops from 0 to 255."""
        assert self.second_opinion
        # The head adds its prior when it reads, and the other's beliefs already hold one.
        return (outputs + self.second_opinion(crops) - getattr(self.head, "log_prior", 0)) / 2

    def loss(self, inputs: Tensor, data_samples: Samples) -> dict[str, Tensor]:
        with ExitStack() as contexts:
            if self.train_in_bf16:
                contexts.enter_context(torch.autocast(inputs.device.type, torch.bfloat16))
            if inputs.is_cpu and inputs.ndim == 4:  # Saved features meet no convolution.
                contexts.enter_context(fast_cpu_backward())
            feats = (self.replayed_features or self.extract_feat)(inputs)
        if self.teacher is None:
            return self.head.loss(feats, data_samples)
        batch = AgeBatch.of(data_samples)
        return self.teacher(inputs, self.head.in_training(self.head(feats), batch), batch)

    def predict(self, inputs: Tensor, data_samples: Samples = None, **_: Any) -> list[Any]:
        estimates = (self.replayed_estimate or partial(estimate, self))(inputs)
        return self.as_classes(AgeBatch.of(data_samples).with_estimates(*estimates))

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any, **rest: Any) -> None:
        # The two distribution heads take each other's weights: the plain one's prior is its bias.
        prior, bias = f"{prefix}head.log_prior", f"{prefix}head.fc.bias"
        if prior in state_dict and type(self.head) is AgeDistributionHead:
            state_dict[bias] = state_dict[bias] + state_dict.pop(prior)
        elif prior not in state_dict and bias in state_dict and type(self.head) is AgePriorHead:
            state_dict[prior] = state_dict[bias]
            state_dict[bias] = torch.zeros_like(state_dict[prior])
        super()._load_from_state_dict(state_dict, prefix, *args, **rest)


def estimate(model: ImageClassifier, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """Ages and spreads from any classifier with an age head, for normalised images."""
    if not getattr(model, "flip_average", False):
        return model.head.read(model(inputs))
    straight, mirrored = model(torch.cat([inputs, inputs.flip(3)])).chunk(2)
    return model.head.read((straight + mirrored) / 2)


@MODELS.register_module("FlipAverageTTA")
def flip_average_tta(module: dict, **overrides: Any) -> AgeRegressor:
    """What ``--tta`` builds: the same model, averaging each face with its mirror image."""
    # The stock script applies --cfg-options model.* to this wrapper, not to the model in it.
    config = Config({"model": module})
    config.merge_from_dict({"model": overrides | {"type": "AgeRegressor", "flip_average": True}})
    return MODELS.build(config.model)
