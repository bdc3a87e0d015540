_base_ = [
    "mmpretrain::_base_/models/swin_transformer/tiny_224.py",
    "../_base_/models/augments.py",
    "../_base_/datasets/utkface.py",
    "../_base_/schedules/paper.py",
    "../_base_/default_runtime.py",
]

# Keep the base's backbone; its neck, head and Mixup are for classification.
model = dict(
    _delete_=True,
    type="AgeRegressor",
    backbone=dict(
        _base_.model.backbone,
        init_cfg=dict(
            type="Pretrained",
            checkpoint="https://download.openmmlab.com/mmclassification/v0/"
            "swin-transformer/swin_tiny_224_b16x64_300e_imagenet_20210616_090925-66df6be6.pth",
            prefix="backbone",
        ),
    ),
    data_preprocessor=dict(augments=_base_.augments),
)
# The rate of the paper would wipe out these pretrained weights.
optim_wrapper = dict(optimizer=dict(lr=1e-4))
