_base_ = ["../msdnn_fast_csv.py"]

train_dataloader = dict(dataset=dict(type="APPAReal"))
val_dataloader = dict(dataset=dict(type="APPAReal"))
test_dataloader = dict(dataset=dict(type="APPAReal"))
