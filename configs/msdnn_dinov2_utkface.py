# The most accurate recipe here: the fast one on a self-supervised vision transformer.
_base_ = ["msdnn_fast_utkface.py"]

data = dict(size=126)
model = dict(
    backbone=dict(
        _delete_=True,
        type="TimmStages",
        model_name="vit_small_patch14_dinov2.lvd142m",
        img_size=126,
        out_indices=(5, 8, 11),
        frozen=["*_embed*", "*cls_token", "*blocks.[012].*"],
    ),
    flip_average=True,
)
train_dataloader = dict(batch_size=32)
optim_wrapper = dict(
    optimizer=dict(lr=5e-5),
    paramwise_cfg=dict(custom_keys={"neck.": dict(lr_mult=30), "head.": dict(lr_mult=30)}),
)
train_cfg = dict(epochs_at_10k=11, validations=3)
weight_averaging = False  # It is unmeasured on this backbone.
auto_scale_lr = dict(base_batch_size=32)
