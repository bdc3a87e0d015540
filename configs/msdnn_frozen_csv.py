# The recipe that we recommend for a few thousand photos or fewer. A frozen SigLIP sees each face
# once, and only a small head learns. The first run downloads SigLIP (0.8 GB).
_base_ = ["_base_/datasets/csv.py", "_base_/default_runtime.py"]

model = dict(
    type="AgeRegressor",
    backbone=dict(type="FrozenStages", name="siglip_base", img_size=224, out_indices=(9, 11)),
    neck=dict(type="StageMixingNeck", norm=True, hidden=64, dropout=0.7),
    head=dict(type="AgeDistributionHead"),
    data_preprocessor=dict(
        type="AgeDataPreprocessor",
        augments=[
            dict(type="BatchAffine", degrees=8, scale=0.08, shift=0.04),
            dict(type="BatchFlip", prob=0.7),
        ],
    ),
)
# Features are saved for each face as it is. Each further view is one draw of the augmentation.
saved_views = 1

train_dataloader = dict(batch_size=64)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=1e-3, weight_decay=0.05, fused=True))
param_scheduler = dict(type="WarmupDecayLR", warmup=0.1, by_epoch=False)
train_cfg = dict(type="ScaledEpochLoop", epochs_at_10k=10, validations=5)
auto_scale_lr = dict(base_batch_size=64)
