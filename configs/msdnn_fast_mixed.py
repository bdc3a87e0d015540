# The fast recipe on four sets at once. Each is a folder of $MSDNN_DATA with its own lists.
_base_ = ["msdnn_fast_csv.py"]

data = dict(
    sources=dict(
        utkface=dict(type="UTKFace"),
        aaf=dict(),
        wiki=dict(),
        afad=dict(cropped=True),
    )
)
train_dataloader = dict(sampler=dict(type="BalancedSampler", balance_ages=0.5))
# Two of the sets hold only adults. Without this, their look alone would come to mean an adult.
model = dict(head=dict(type="AgePriorHead", prior="utkface"))
