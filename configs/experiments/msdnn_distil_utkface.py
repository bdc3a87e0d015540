# The shipped model: the fast recipe, also learning from a trained teacher.
_base_ = ["../msdnn_fast_utkface.py"]

default_hooks = dict(
    distillation=dict(type="DistillationHook", teacher="work_dirs/msdnn_dinov2_utkface", share=0.7)
)
