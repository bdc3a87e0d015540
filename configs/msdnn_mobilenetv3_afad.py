_base_ = [
    "_base_/models/mobilenetv3.py",
    "_base_/datasets/afad.py",
    "_base_/schedules/paper.py",
    "_base_/default_runtime.py",
]
