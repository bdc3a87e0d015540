# The paper's neck, head, loss and augmentation, for any backbone.
_base_ = ["augments.py"]

model = dict(
    type="AgeRegressor",
    neck=dict(type="MultiStageNeck"),
    head=dict(type="AgeRegressionHead", loss=dict(type="AdaptiveLoss", sigma=2.0)),
    data_preprocessor=dict(type="AgeDataPreprocessor", augments=_base_.augments),
)
