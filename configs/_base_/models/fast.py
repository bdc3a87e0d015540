model = dict(
    type="AgeRegressor",
    backbone=dict(type="TimmStages", model_name="convnext_atto.d2_in1k", pretrained=True),
    neck=dict(type="MultiStageNeck", norm=True),
    head=dict(type="AgeDistributionHead"),
    flip_average=True,
    data_preprocessor=dict(
        type="AgeDataPreprocessor",
        augments=[
            dict(type="BatchAffine", degrees=8, scale=0.1, shift=0.04),
            dict(type="BatchColorJitter", brightness=0.2, contrast=0.2, saturation=0.3),
            dict(type="BatchGrey", prob=0.1),
            dict(type="BatchFlip", prob=0.5),
        ],
    ),
)
