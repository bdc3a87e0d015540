"""Figures that others published. They are shown apart and never ranked."""

_PAPER = "Bekhouche et al., MSDNN"
_SURVEY = "Paplhám and Franc, 2024"
_LEAKY = "CORAL's lists; test people are also in training"
_DISJOINT = "own split, nobody on both sides"

# Test set, method, MAE, CS(5), protocol, source.
PUBLISHED: list[tuple[str, str, float, float | None, str, str]] = [
    ("morph2", "MSDNN, EfficientNet", 2.59, 86.66, _LEAKY, _PAPER),
    ("morph2", "EfficientNet, last stage", 2.74, None, _LEAKY, _PAPER),
    ("morph2", "MSDNN, MobileNetV3", 2.72, None, _LEAKY, _PAPER),
    ("morph2", "MobileNetV3, last stage", 2.93, None, _LEAKY, _PAPER),
    ("morph2", "CORAL-CNN", 2.64, None, _LEAKY, f"as quoted in {_PAPER}"),
    ("morph2", "ResNet-50 from IMDB faces", 2.81, None, _DISJOINT, _SURVEY),
    ("cacd", "MSDNN, EfficientNet", 4.90, 65.31, _LEAKY, _PAPER),
    ("cacd", "CORAL-CNN", 5.25, None, _LEAKY, f"as quoted in {_PAPER}"),
    ("cacd", "ResNet-50 from IMDB faces", 3.96, None, _DISJOINT, _SURVEY),
    ("afad", "MSDNN, EfficientNet", 3.25, 80.17, "CORAL's lists, the full set", _PAPER),
    ("afad", "CORAL-CNN", 3.47, None, "CORAL's lists, the full set", f"as quoted in {_PAPER}"),
    ("afad", "ResNet-50 from IMDB faces", 3.14, None, _DISJOINT, _SURVEY),
    (
        "utkface",
        "MiVOLO, VOLO-D1",
        4.23,
        69.7,
        "CORAL's list, ages 21 to 60",
        "Kuprashevich and Tolstykh, 2023",
    ),
    ("utkface", "ResNet-50 from ImageNet", 4.77, None, "own split, all ages", _SURVEY),
    ("utkface", "ResNet-50 from IMDB faces", 4.37, None, "own split, all ages", _SURVEY),
    ("utkface", "FaRL ViT-B", 3.87, None, "own split, all ages", _SURVEY),
    (
        "fgnet",
        "ResNet-50 from IMDB faces",
        4.94,
        None,
        "trained on UTKFace, all of FG-NET",
        _SURVEY,
    ),
]
