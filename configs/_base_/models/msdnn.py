# The paper's neck, head, loss and augmentation, for any backbone.
model = dict(
    type="AgeRegressor",
    neck=dict(type="MultiStageNeck"),
    head=dict(type="AgeRegressionHead", loss=dict(type="AdaptiveLoss", sigma=2.0)),
    data_preprocessor=dict(
        type="AgeDataPreprocessor",
        augments=[
            dict(type="BatchColorJitter", brightness=0.5, contrast=0.5, saturation=0.5),
            dict(type="BatchGrey", prob=0.5),
            dict(type="BatchFlip", prob=0.5),
        ],
    ),
)
