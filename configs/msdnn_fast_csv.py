# The recipe that we recommend for your own photos.
_base_ = [
    "_base_/models/fast.py",
    "_base_/datasets/csv.py",
    "_base_/schedules/fast.py",
    "_base_/default_runtime.py",
]

data = dict(size=128)
train_dataloader = dict(batch_size=64)
