# What both shipped models start from: the distilled UTKFace model, trained on at 96 px on four
# sets' spoiled faces.
_base_ = ["../msdnn_fast_mixed.py", "../_base_/models/everyday.py"]

finetune_from = "work_dirs/msdnn_distil_utkface"
data = dict(size=96)
model = dict(head=dict(weight_of_minors=1.5), data_preprocessor=dict(augments=_base_.augments))
train_cfg = dict(max_epochs=10)
optim_wrapper = dict(optimizer=dict(lr=5e-4))
param_scheduler = dict(warmup=0.03)
