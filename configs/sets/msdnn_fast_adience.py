_base_ = ["../msdnn_fast_csv.py"]

train_dataloader = dict(dataset=dict(type="Adience"))
val_dataloader = dict(dataset=dict(type="Adience"))
test_dataloader = dict(dataset=dict(type="Adience"))
