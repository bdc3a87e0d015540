"""The registered model components."""

# ruff: noqa: E402
from msdnn_mm.compat.imports import import_mmpretrain

import_mmpretrain()

from msdnn_mm.models.augments.colour import BatchColorJitter, BatchGrey, BatchLight
from msdnn_mm.models.augments.geometry import BatchAffine, BatchFlip
from msdnn_mm.models.augments.hiding import BatchCloseUp, BatchGlasses, BatchMask
from msdnn_mm.models.augments.quality import BatchDegrade, BatchGrain, BatchJPEG
from msdnn_mm.models.backbones.frozen import FrozenStages
from msdnn_mm.models.backbones.mobilenet import MobileNetV3Stages
from msdnn_mm.models.backbones.timm_stages import TimmStages
from msdnn_mm.models.heads.base import AgeHead
from msdnn_mm.models.heads.classes import (
    DEXHead,
    DLDLv2Head,
    MeanVarianceHead,
    SoftmaxHead,
    SORDHead,
)
from msdnn_mm.models.heads.distribution import AgeDistributionHead
from msdnn_mm.models.heads.ordinal import CORALHead, CORNHead, ORCNNHead
from msdnn_mm.models.heads.prior import AgePriorHead
from msdnn_mm.models.heads.regression import AgeRegressionHead
from msdnn_mm.models.losses.adaptive import AdaptiveLoss, adaptive_loss
from msdnn_mm.models.necks.attention import StageAttentionNeck
from msdnn_mm.models.necks.mixing import StageMixingNeck
from msdnn_mm.models.necks.multi_stage import MultiStageNeck
from msdnn_mm.models.preprocessor import AgeDataPreprocessor
from msdnn_mm.models.regressor import AgeRegressor

__all__ = [
    "AdaptiveLoss",
    "AgeDataPreprocessor",
    "AgeDistributionHead",
    "AgeHead",
    "AgePriorHead",
    "AgeRegressionHead",
    "AgeRegressor",
    "BatchAffine",
    "BatchCloseUp",
    "BatchColorJitter",
    "BatchDegrade",
    "BatchFlip",
    "BatchGlasses",
    "BatchGrain",
    "BatchGrey",
    "BatchJPEG",
    "BatchLight",
    "BatchMask",
    "CORALHead",
    "CORNHead",
    "DEXHead",
    "DLDLv2Head",
    "FrozenStages",
    "MeanVarianceHead",
    "MobileNetV3Stages",
    "MultiStageNeck",
    "ORCNNHead",
    "SORDHead",
    "SoftmaxHead",
    "StageAttentionNeck",
    "StageMixingNeck",
    "TimmStages",
    "adaptive_loss",
]
