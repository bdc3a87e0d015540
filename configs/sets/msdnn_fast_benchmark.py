_base_ = ["../msdnn_fast_csv.py"]

train_dataloader = dict(dataset=dict(type="BenchmarkList"))
val_dataloader = dict(dataset=dict(type="BenchmarkList"))
test_dataloader = dict(dataset=dict(type="BenchmarkList"))
