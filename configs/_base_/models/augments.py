# The paper's augmentation.
augments = [
    dict(type="BatchColorJitter", brightness=0.5, contrast=0.5, saturation=0.5),
    dict(type="BatchGrey", prob=0.5),
    dict(type="BatchFlip", prob=0.5),
]
