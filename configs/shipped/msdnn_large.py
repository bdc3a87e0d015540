# The large model: a head on frozen SigLIP, trained on four sets.
_base_ = ["../msdnn_frozen_csv.py", "../_base_/models/everyday.py"]

# Unlike a small network, SigLIP gains from the whole head, and does not mind a padded crop.
data = dict(
    margin=0.05,
    # As many as two slow cores can see in an hour.
    sources=dict(
        utkface=dict(type="UTKFace", most_training_images=7000),
        aaf=dict(type="AllAgeFaces", most_training_images=6000),
        wiki=dict(type="IMDBWIKI", most_training_images=3000),
        afad=dict(type="AFAD", protocol="folder", most_training_images=1000),
    ),
)
train_dataloader = dict(sampler=dict(type="BalancedSampler", balance_ages=0.5))
model = dict(
    backbone=dict(out_indices=(5, 8, 11)),
    neck=dict(hidden=256, dropout=0.3),
    head=dict(type="AgePriorHead", prior="utkface"),
    data_preprocessor=dict(
        augments=[
            dict(type="BatchMask", prob=0.3),
            *_base_.augments,
            dict(type="BatchAffine", scale=0.3),  # As far as a tight crop that is not aligned.
        ]
    ),
)
# A tenth of the faces are also seen spoiled, so that the head learns when to be unsure.
saved_views = 1.1
