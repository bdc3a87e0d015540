_base_ = [
    "mmpretrain::_base_/models/resnet18.py",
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
            "resnet/resnet18_8xb32_in1k_20210831-fbbb1da6.pth",
            prefix="backbone",
        ),
    ),
    data_preprocessor=dict(augments=_base_.augments),
)
