optim_wrapper = dict(
    constructor="MergedGroupsConstructor",
    optimizer=dict(type="AdamW", lr=5e-4, weight_decay=0.05, fused=True),
    paramwise_cfg=dict(
        norm_decay_mult=0,
        flat_decay_mult=0,
        custom_keys={"neck.": dict(lr_mult=4), "head.": dict(lr_mult=4)},
    ),
)
param_scheduler = dict(type="WarmupDecayLR", warmup=0.1, by_epoch=False)
train_cfg = dict(type="ScaledEpochLoop", epochs_at_10k=12)
# What is validated and saved is an average of the weights over about the last eighth of the steps.
weight_averaging = True
auto_scale_lr = dict(base_batch_size=64)
