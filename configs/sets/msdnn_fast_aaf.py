_base_ = ["../msdnn_fast_csv.py"]

train_dataloader = dict(dataset=dict(type="AllAgeFaces"))
val_dataloader = dict(dataset=dict(type="AllAgeFaces"))
test_dataloader = dict(dataset=dict(type="AllAgeFaces"))
