_base_ = ["../msdnn_fast_csv.py"]

train_dataloader = dict(dataset=dict(type="FairFace"))
val_dataloader = dict(dataset=dict(type="FairFace"))
test_dataloader = dict(dataset=dict(type="FairFace"))
