# FG-NET has no training list, so this one needs folds: see grids/fgnet_lopo.yaml.
_base_ = ["msdnn_frozen_csv.py"]

data = dict(folds="people", fold=0)
train_dataloader = dict(dataset=dict(type="FGNET"))
val_dataloader = dict(dataset=dict(type="FGNET"))
test_dataloader = dict(dataset=dict(type="FGNET"))
