# Any timm model: its name is the only edit.
_base_ = [
    "../_base_/models/msdnn.py",
    "../_base_/datasets/utkface.py",
    "../_base_/schedules/paper.py",
    "../_base_/default_runtime.py",
]

model = dict(backbone=dict(type="TimmStages", model_name="resnet18.a1_in1k", pretrained=True))
