_base_ = [
    "_base_/models/effnet.py",
    "_base_/datasets/morph2.py",
    "_base_/schedules/paper.py",
    "_base_/default_runtime.py",
]
