# A small model from scratch, for the synthetic faces that `msdnn demo` draws.
_base_ = ["../msdnn_fast_csv.py"]

data = dict(size=48, cropped=True)
model = dict(
    backbone=dict(model_name="test_resnet", pretrained=False),
    neck=dict(norm=True),
)
optim_wrapper = dict(optimizer=dict(lr=3e-3))
train_cfg = dict(max_epochs=15, validations=3)
