_base_ = ["csv.py"]

train_dataloader = dict(dataset=dict(type="AFAD"))
val_dataloader = dict(dataset=dict(type="AFAD"))
test_dataloader = dict(dataset=dict(type="AFAD"))
