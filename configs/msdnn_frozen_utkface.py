_base_ = ["msdnn_frozen_csv.py"]

train_dataloader = dict(dataset=dict(type="UTKFace"))
val_dataloader = dict(dataset=dict(type="UTKFace"))
test_dataloader = dict(dataset=dict(type="UTKFace"))
