# A head on frozen SigLIP, trained on four sets. Its accuracy is unmeasured.
_base_ = [
    "../msdnn_frozen_csv.py",
    "../_base_/datasets/four_sets.py",
    "../_base_/models/everyday.py",
]

data = dict(sources=_base_.sources)
train_dataloader = dict(sampler=dict(type="BalancedSampler", balance_ages=0.5))
model = dict(
    backbone=dict(out_indices=(5, 8, 11)),
    neck=dict(hidden=256, dropout=0.3),
    head=dict(type="AgePriorHead", prior="utkface"),
    data_preprocessor=dict(augments=[dict(type="BatchMask", prob=0.3), *_base_.augments]),
)
# A tenth of the faces are also seen spoiled, so that the head learns when to be unsure.
saved_views = 1.1
