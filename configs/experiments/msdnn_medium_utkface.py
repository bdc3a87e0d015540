# The paper's MobileNetV3 at half its side, which one core trains in under an hour.
_base_ = ["msdnn_small_utkface.py"]

data = dict(size=112)
train_dataloader = dict(batch_size=32)
train_cfg = dict(max_epochs=7)
