# The paper's MobileNetV3 at a size that two cores can compare over several seeds. A run this
# short never reaches a plateau, so the rate falls by schedule instead.
_base_ = ["../msdnn_mobilenetv3_utkface.py"]

data = dict(size=64)
train_dataloader = dict(batch_size=64)
param_scheduler = dict(_delete_=True, type="WarmupDecayLR", by_epoch=False)
train_cfg = dict(max_epochs=2)
