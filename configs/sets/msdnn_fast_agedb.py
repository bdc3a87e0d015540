_base_ = ["../msdnn_fast_csv.py"]

train_dataloader = dict(dataset=dict(type="AgeDB"))
val_dataloader = dict(dataset=dict(type="AgeDB"))
test_dataloader = dict(dataset=dict(type="AgeDB"))
