# The shipped model: the fast recipe, also learning from a trained teacher.
_base_ = ["../msdnn_fast_utkface.py"]

# As the shipped file was trained: for longer, and without weight averaging.
train_cfg = dict(epochs_at_10k=16)
weight_averaging = False
default_hooks = dict(
    distillation=dict(type="DistillationHook", teacher="work_dirs/msdnn_dinov2_utkface", share=0.7)
)
