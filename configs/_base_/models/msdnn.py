# The paper's neck, head, loss and augmentation, for any backbone.
_base_ = ["augments.py"]

model = dict(
    type="AgeRegressor",
    neck=dict(type="MultiStageNeck"),
    # Its loss is the adaptive one with sigma 2. Any other head needs only its type here.
    head=dict(type="AgeRegressionHead"),
    data_preprocessor=dict(type="AgeDataPreprocessor", augments=_base_.augments),
)
