# The fast recipe's model, batch, averaging and kinds of augmentation, on the stock path.
_base_ = ["stock_mobilenetv3.py"]

model = dict(
    backbone=dict(
        _delete_=True, type="TimmStages", model_name="convnext_atto.d2_in1k", drop_path_rate=0.1
    ),
    neck=dict(in_channels=[40, 80, 160, 320], norm=True),
    head=dict(_delete_=True, type="AgeDistributionHead", in_channels=600),
)
read = [dict(type="LoadImageFromFile"), dict(type="Resize", scale=128)]
loosen = [
    dict(type="Rotate", magnitude_range=(0, 10), magnitude_level=5, magnitude_std="inf", prob=1.0),
    dict(type="GaussianBlur", radius=1, prob=0.2),
]
train_dataloader = dict(
    batch_size=64, dataset=dict(pipeline=read + loosen + _base_.augment + _base_.pack)
)
test_dataloader = dict(dataset=dict(pipeline=read + _base_.pack))
custom_hooks = [dict(type="EMAHook", interval=4)]
