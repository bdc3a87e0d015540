_base_ = [
    "_base_/models/effnet.py",
    "_base_/datasets/cacd.py",
    "_base_/schedules/paper.py",
    "_base_/default_runtime.py",
]
