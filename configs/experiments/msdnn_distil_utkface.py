# The fast recipe, also learning from a trained teacher. The shipped model starts from it.
_base_ = ["../msdnn_fast_utkface.py"]

train_cfg = dict(epochs_at_10k=16)
weight_averaging = False
default_hooks = dict(
    distillation=dict(type="DistillationHook", teacher="work_dirs/msdnn_dinov2_utkface", share=0.7)
)
