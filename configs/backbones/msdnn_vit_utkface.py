_base_ = [
    "mmpretrain::_base_/models/vit-base-p16.py",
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
        out_type="raw",
        init_cfg=dict(
            type="Pretrained",
            checkpoint="https://download.openmmlab.com/mmclassification/v0/"
            "vit/vit-base-p16_pt-32xb128-mae_in1k_20220623-4c544545.pth",
            prefix="backbone",
        ),
    ),
    data_preprocessor=dict(augments=_base_.augments),
)
# The rate of the paper would wipe out these pretrained weights.
optim_wrapper = dict(optimizer=dict(lr=1e-4))
