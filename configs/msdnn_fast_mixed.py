# The fast recipe on four sets at once.
_base_ = ["msdnn_fast_csv.py", "_base_/datasets/four_sets.py"]

data = dict(sources=_base_.sources)
train_dataloader = dict(sampler=dict(type="BalancedSampler", balance_ages=0.5))
# Two of the sets hold only adults. Without this, their look alone would come to mean an adult.
model = dict(head=dict(type="AgePriorHead", prior="utkface"))
