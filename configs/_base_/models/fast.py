model = dict(
    type="AgeRegressor",
    backbone=dict(
        type="TimmStages", model_name="convnext_atto.d2_in1k", pretrained=True, drop_path_rate=0.1
    ),
    neck=dict(type="MultiStageNeck", norm=True),
    head=dict(type="AgeDistributionHead"),
    data_preprocessor=dict(
        type="AgeDataPreprocessor",
        augments=[
            dict(type="BatchAffine", degrees=10, scale=0.12, shift=0.05),
            dict(type="BatchDegrade", prob=0.2),
            dict(type="BatchColorJitter", brightness=0.3, contrast=0.3, saturation=0.4),
            dict(type="BatchGrey", prob=0.15),
            dict(type="BatchFlip", prob=0.5),
        ],
    ),
)
