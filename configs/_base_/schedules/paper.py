optim_wrapper = dict(optimizer=dict(type="AdamW", lr=1e-3, weight_decay=0.01, fused=True))
param_scheduler = dict(
    type="ReduceOnPlateauLR",
    monitor="age/mae",
    rule="less",
    factor=0.1,
    patience=5,
    min_value=1e-7,
    # By default it ends with the run, and would stay ended in a run resumed with more epochs.
    end=1_000_000,
)
train_cfg = dict(by_epoch=True, max_epochs=100, val_interval=1)
auto_scale_lr = dict(base_batch_size=32)
