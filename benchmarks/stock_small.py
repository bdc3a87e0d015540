# The stock twin of configs/experiments/msdnn_small_utkface.py: does speed cost accuracy?
_base_ = ["stock_mobilenetv3.py"]

read = [dict(type="LoadImageFromFile"), dict(type="Resize", scale=64, interpolation="area")]
train_dataloader = dict(
    batch_size=64,
    num_workers=0,
    drop_last=True,
    dataset=dict(pipeline=read + _base_.augment + _base_.pack),
)
val_dataloader = dict(num_workers=0, dataset=dict(pipeline=read + _base_.pack))
param_scheduler = dict(type="WarmupDecayLR", by_epoch=False)
train_cfg = dict(max_epochs=2)
randomness = dict(seed=0)
