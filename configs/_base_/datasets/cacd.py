_base_ = ["csv.py"]

train_dataloader = dict(dataset=dict(type="CACD"))
val_dataloader = dict(dataset=dict(type="CACD"))
test_dataloader = dict(dataset=dict(type="CACD"))
