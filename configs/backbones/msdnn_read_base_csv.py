# MMEngine's pure-Python style, in which an editor can follow each name.
from mmengine.config import read_base

from msdnn_mm.engine.runner import AgeRunner
from msdnn_mm.models import (
    AdaptiveLoss,
    AgeRegressionHead,
    AgeRegressor,
    MultiStageNeck,
    TimmStages,
)

with read_base():
    from .._base_.datasets.csv import *
    from .._base_.default_runtime import *
    from .._base_.models.augments import augments
    from .._base_.schedules.paper import *

runner_type = AgeRunner
model = dict(
    type=AgeRegressor,
    backbone=dict(type=TimmStages, model_name="efficientnet_b0.ra_in1k", pretrained=True),
    neck=dict(type=MultiStageNeck),
    head=dict(type=AgeRegressionHead, loss=dict(type=AdaptiveLoss, sigma=2.0)),
    data_preprocessor=dict(augments=augments),
)
