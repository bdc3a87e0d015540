# The default model: the fast recipe's network on spoiled faces, taught by the large model.
_base_ = ["../msdnn_fast_mixed.py", "../_base_/models/everyday.py"]

data = dict(size=96)
model = dict(data_preprocessor=dict(augments=_base_.augments))
train_cfg = dict(max_epochs=22)
optim_wrapper = dict(optimizer=dict(lr=7e-4))
default_hooks = dict(
    distillation=dict(
        type="SavedTeacherHook", teacher="large", share=0.7, wrong_labels=dict(wiki=0.1)
    )
)
