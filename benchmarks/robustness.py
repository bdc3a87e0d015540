"""A model's error on spoiled copies of a list of ready crops.

Usage: python benchmarks/robustness.py LIST.csv [MODEL]
"""

import io
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from msdnn_mm import AgeEstimator
from msdnn_mm.datasets.locate import read_located
from msdnn_mm.faces.photos import read_photo

RANDOM = np.random.default_rng(0)


def compressed(crop: Image.Image) -> Image.Image:
    crop.save(stream := io.BytesIO(), "JPEG", quality=20)
    return read_photo(stream.getvalue())


def grainy(crop: Image.Image) -> Image.Image:
    pixels = np.asarray(crop) + RANDOM.normal(0, 8, (crop.height, crop.width, 1))
    return Image.fromarray(pixels.clip(0, 255).round().astype(np.uint8))


def turned(crop: Image.Image, shift: float = 0) -> Image.Image:
    return crop.rotate(8, Image.Resampling.BICUBIC, translate=(shift * crop.width, 0))


DETECTED = "turned 8 degrees in a larger picture, and detected"
SPOILERS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "as it is": lambda crop: crop,
    "grey": ImageOps.grayscale,
    "blurred by 1% of the side": lambda c: c.filter(ImageFilter.GaussianBlur(c.width / 100)),
    "48 px": lambda crop: crop.resize((48, 48)),
    "turned 8 degrees and shifted 4%": lambda crop: turned(crop, 0.04),
    "JPEG quality 20": compressed,
    "grain of 8 grey levels": grainy,
    DETECTED: lambda crop: turned(ImageOps.expand(crop, crop.width // 4, "grey")),
}


def main() -> None:
    records, estimator = read_located(Path(sys.argv[1])).checked(), AgeEstimator(*sys.argv[2:])
    crops = [read_photo(record.file) for record in records]
    for name, spoil in SPOILERS.items():
        found = estimator.predict(list(map(spoil, crops)), cropped=name != DETECTED)
        errors = np.array([f[0].age - r.age for f, r in zip(found, records, strict=True) if f])
        print(
            f"{name}: MAE {np.abs(errors).mean():.2f}, bias {errors.mean():+.2f}, "
            f"{len(errors)} of {len(records)} faces"
        )


if __name__ == "__main__":
    main()
