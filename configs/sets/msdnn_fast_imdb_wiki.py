_base_ = ["../msdnn_fast_csv.py"]

train_dataloader = dict(dataset=dict(type="IMDBWIKI"))
val_dataloader = dict(dataset=dict(type="IMDBWIKI"))
test_dataloader = dict(dataset=dict(type="IMDBWIKI"))
