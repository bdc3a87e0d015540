_base_ = ["csv.py"]

train_dataloader = dict(dataset=dict(type="MORPH2"))
val_dataloader = dict(dataset=dict(type="MORPH2"))
test_dataloader = dict(dataset=dict(type="MORPH2"))
