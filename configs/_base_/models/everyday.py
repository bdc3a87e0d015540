# What everyday photos do to a face, in the order in which they do it.
augments = [
    dict(type="BatchGlasses", prob=0.06),
    dict(type="BatchMask", prob=0.06),
    dict(type="BatchLight", prob=0.3),
    dict(type="BatchColorJitter", brightness=0.3, contrast=0.3, saturation=0.4),
    dict(type="BatchGrey", prob=0.25),
    dict(type="BatchDegrade", prob=0.3),
    dict(type="BatchGrain", prob=0.25),
    dict(type="BatchJPEG", prob=0.3),
    dict(type="BatchCloseUp", prob=0.25),
    dict(type="BatchAffine", degrees=10, scale=0.12, shift=0.05, stretch=0.15),
    dict(type="BatchFlip", prob=0.5),
]
