# Settings for all three datasets: data_root, size, margin, cropped, lists and so on.
data = dict(size=224)

# For MMPretrain's tools. The runner skips it, and serves whole batches of aligned crops.
pipeline = [dict(type="LoadImageFromFile"), dict(type="AlignFace"), dict(type="PackInputs")]

# The crops come from a cache. Unless you set num_workers, a GPU gets four and a CPU none.
train_dataloader = dict(
    batch_size=32,
    dataset=dict(type="AgeCSV", split="train", pipeline=pipeline),
    sampler=dict(type="DefaultSampler", shuffle=True),
    batch_sampler=dict(type="FullBatchSampler"),
    collate_fn=dict(type="default_collate"),
)
val_dataloader = dict(
    batch_size=32,
    dataset=dict(type="AgeCSV", split="val", pipeline=pipeline),
    sampler=dict(type="DefaultSampler", shuffle=False),
    collate_fn=dict(type="default_collate"),
)
test_dataloader = dict(val_dataloader, dataset=dict(type="AgeCSV", split="test", pipeline=pipeline))
