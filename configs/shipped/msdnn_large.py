# The large model: a head on frozen SigLIP, trained on four sets, averaged with a small model.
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
    neck=dict(hidden=128, dropout=0.4),
    # Averaged with the small model's 1.5. At 8, over 2% of AFAD's adults pass for minors.
    head=dict(type="AgePriorHead", prior="utkface", weight_of_minors=4),
    second_opinion=dict(
        model=dict(
            type="AgeRegressor",
            backbone=dict(type="TimmStages", model_name="convnext_atto.d2_in1k", pretrained=False),
            neck=dict(type="MultiStageNeck", norm=True),
            head=dict(type="AgePriorHead"),
        ),
        size=96,
        init_cfg=dict(type="Pretrained", checkpoint="work_dirs/msdnn_four_sets"),
    ),
    data_preprocessor=dict(
        augments=[
            dict(type="BatchMask", prob=0.3),
            *_base_.augments,
            dict(type="BatchAffine", scale=0.3),  # As far as a tight crop that is not aligned.
        ]
    ),
)
# Each validation runs SigLIP, for the second opinion needs the faces.
train_cfg = dict(max_epochs=5, validations=1)
# A tenth of the faces are also seen spoiled, so that the head learns when to be unsure.
saved_views = 1.1
