# The baseline: the paper's model, batch and augmentation on MMPretrain's own runner, classifier,
# pipeline and preprocessor, with their defaults.
_base_ = ["mmpretrain::_base_/default_runtime.py"]

custom_imports = dict(imports=["msdnn_mm"])

model = dict(
    type="ImageClassifier",
    backbone=dict(type="MobileNetV3Stages", width=1.25),
    neck=dict(type="MultiStageNeck"),
    head=dict(type="AgeRegressionHead", in_channels=448, loss=dict(type="AdaptiveLoss")),
)
data_preprocessor = dict(mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375], to_rgb=True)

read = [dict(type="LoadImageFromFile"), dict(type="Resize", scale=224)]
augment = [
    dict(type="ColorJitter", brightness=0.5, contrast=0.5, saturation=0.5),
    dict(type="RandomGrayscale", prob=0.5, keep_channels=True, channel_weights=[114, 587, 299]),
    dict(type="RandomFlip", prob=0.5),
]
pack = [dict(type="PackInputs")]

train_dataloader = dict(
    batch_size=32,
    num_workers=2,
    dataset=dict(type="UTKFace", split="train", cache=False, pipeline=read + augment + pack),
    sampler=dict(type="DefaultSampler", shuffle=True),
)
val_dataloader = dict(
    batch_size=32,
    num_workers=2,
    dataset=dict(type="UTKFace", split="val", cache=False, pipeline=read + pack),
    sampler=dict(type="DefaultSampler", shuffle=False),
)
test_dataloader = dict(val_dataloader, dataset=dict(val_dataloader["dataset"], split="test"))
val_evaluator = test_evaluator = [dict(type="MAE"), dict(type="CumulativeScore")]

optim_wrapper = dict(optimizer=dict(type="AdamW", lr=1e-3))
train_cfg = dict(by_epoch=True, max_epochs=100)
val_cfg = dict()
test_cfg = dict()
